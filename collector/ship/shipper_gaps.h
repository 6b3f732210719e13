/* Counts the events that the shipper had to drop. Losses accumulate in the state database, by
 * source and component, until they can be sent to the collector as `gap` events. */
#pragma once

#include "collector/follow/state_db.h"
#include "event/event.h"

void gaps_prepare(struct state_db *state);

/* Counts a spooled body of JSON lines as lost. */
void gaps_add_lines(struct state_db *state, struct bytes lines, const char *cause);

/* Counts the input behind a log.reject record as lost, since a producer may not send that record
 * itself. `likely` is the component to use if the record does not name one. */
void gaps_add_refusal(struct state_db *state, const struct event *reject, enum component likely);

/* Removes the losses from the state database, and appends them as JSON lines of `gap` events. */
void gaps_take(struct state_db *state, GString *lines);

bool gaps_are_waiting(struct state_db *state);
