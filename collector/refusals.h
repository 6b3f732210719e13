/* A tally of refused input by source and cause, which becomes log.reject records. Its size is
 * bounded, whatever the input. */
#pragma once

#include "base/bytes.h"
#include "event/redact/redact.h"
#include "store/batch.h"

enum {
    REFUSAL_GROUPS_MAX = 32 /* beyond it, the tally drops the cause, and at twice it the source */
};

typedef struct refusals Refusals;

/* Borrows the redactor and the sender, which may be NULL. */
struct refusals *refusals_new(struct redactor *redactor, const char *sender);
void refusals_free(struct refusals *refusals);

/* Of `text`, which need not be JSON, only the name of its source is kept, and that redacted. */
void refusals_add(struct refusals *refusals, struct bytes text, const char *message);

/* Adds a record for each group to the batch, and empties the tally. */
void refusals_note(struct refusals *refusals, struct batch *batch);
