/* The shipper's account of what it could not pass on. Losses add up in the state, by source and
 * component, until the collector can be told of them in `gap` events. */
#pragma once

#include "collector/follow/state_db.h"
#include "event/event.h"

void gaps_prepare(struct state_file *state);

/* Accounts for a body of spooled lines. */
void gaps_add_lines(struct state_file *state, struct bytes lines, const char *cause);

/* Accounts for a log.reject record, which no producer may send. `likely` stands in where it does
 * not tell the component. */
void gaps_add_refusal(struct state_file *state, const struct event *note, enum component likely);

/* Moves the losses out of the state, and appends them as lines. */
void gaps_take(struct state_file *state, GString *lines);

bool gaps_are_waiting(struct state_file *state);
