/* Counts refused input by whose it was and why, and turns the counts into log.reject records.
 * Memory is bounded, whatever the input. */
#pragma once

#include "collector/refusal_scope.h"
#include "store/batch.h"

enum {
    REFUSAL_GROUPS_MAX = 32 /* for one input */
};

typedef struct refusals Refusals;

/* Borrows the sender, which may be NULL. New groups past `groups_max` omit the cause, and past
 * twice that, the source. A group that merges others keeps only the scope that they share. */
struct refusals *refusals_new(const char *sender, unsigned groups_max);
void refusals_free(struct refusals *refusals);

/* Counts one refusal. */
void refusals_add(struct refusals *refusals, const struct refusal_scope *scope,
                  const char *message);

/* Counts those of a record that refusals_flush() made. */
void refusals_add_record(struct refusals *refusals, const struct event *reject);

bool refusals_are_empty(const struct refusals *refusals);

/* Adds a record for each group to the batch, and resets the counts. */
void refusals_flush(struct refusals *refusals, struct batch *batch);
