/* Query planning: turns a filter on attributed values into a selection of stored records. */
#pragma once

#include "query/filter/filter.h"
#include "query/record_source.h"

/* Narrows the selection. Every match stays in it, but so may other records. */
MUST_CHECK bool plan_selection(struct record_source *source, enum trace_use use,
                               const struct filter *filter, struct selection *selection,
                               GError **error);

/* The ranges of the log, as `struct index_range`, in which that selection can have a match. */
MUST_CHECK GArray *plan_ranges(struct record_source *source, enum trace_use use,
                               const struct filter *filter, const struct selection *selection,
                               GError **error);
