/* Counts refused input by source and cause, and turns the counts into log.reject records. Memory is
 * bounded, whatever the input. */
#pragma once

#include "base/bytes.h"
#include "event/redact/redact.h"
#include "store/batch.h"

enum {
    REFUSAL_GROUPS_MAX = 32 /* new groups past this omit the cause; past twice this, the source */
};

typedef struct refusals Refusals;

/* Borrows the redactor and the sender, which may be NULL. */
struct refusals *refusals_new(struct redactor *redactor, const char *sender);
void refusals_free(struct refusals *refusals);

/* Counts one refusal. From `text`, which need not be JSON, only the redacted name of its source is
 * kept. */
void refusals_add(struct refusals *refusals, struct bytes text, const char *message);

/* Adds a record for each group to the batch, and resets the counts. */
void refusals_flush(struct refusals *refusals, struct batch *batch);
