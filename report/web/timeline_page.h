#pragma once

#include "query/investigate/timeline.h"
#include "report/output.h"

/* A page with a lane for each component, which the caller frees. Nothing is written to `out`: it
 * only says how to refer to records. */
GString *timeline_page_new(const struct output *out, const struct timeline *timeline,
                           const GPtrArray *gaps);
