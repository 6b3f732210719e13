/* The result of `query --count-by`. For people, counts by hour or day are drawn as a histogram. */
#pragma once

#include "query/investigate/group_counts.h"
#include "report/investigate/listing.h"
#include "report/output.h"

/* Prints at most `limit` groups. The counts must have been made with these facets. */
MUST_CHECK bool counts_print(struct output *out, struct group_counts *counts,
                             const struct facets *facets, enum layout layout, uint64_t limit,
                             GError **error);
