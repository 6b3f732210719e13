/* What `erase` did or would do, and where copies may remain. */
#pragma once

#include "retention/erasure.h"

struct receipt {
    const struct erasure *erasure;
    const GArray *sinks; /* from forward_statuses() */
    bool confirmed;      /* by --yes */
    int64_t record;      /* the index of the first log.erase record; negative if there is none */
    json_int_t incomplete_tasks;
    bool by_subject, in_aliases;
};

/* The warnings go to stderr in either form. */
void receipt_print(const struct receipt *receipt, bool as_json);
