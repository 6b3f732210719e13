/* Finds the records whose attribution has changed since the log was smaller. A task's start, a
 * credential or an ancestor span may arrive long after the records that it explains, and those who
 * read the log as it grows cannot wait for it. */
#pragma once

#include "query/history.h"

struct reattribution_scope {
    uint64_t seen;  /* only the records below this index are of interest */
    uint64_t as_of; /* each was attributed as of at least this log size */
    uint64_t size;  /* of the log now */
    field_set wanted;
};

/* Gets one record as it was attributed, and as it is now. */
typedef enum visit reattribution_visitor(const struct event *before, struct event *now,
                                         void *context, GError **error);

/* Visits each such record once, in no particular order, with at least the wanted fields. */
MUST_CHECK bool reattribution_scan(struct history *history, struct reattribution_scope scope,
                                   reattribution_visitor *visit, void *context, GError **error);
