/* How output names a record. In one log its index is enough; from a cluster, it takes the origin of
 * its log and its index there. */
#pragma once

#include "report/output.h"

/* The origin of a cluster's record, whose `index` becomes its own; otherwise NULL. */
const char *reference_locate(const struct output *out, uint64_t *index);

/* "12" or "ORIGIN#12". The caller frees it. */
char *reference_text(const struct output *out, uint64_t index);

/* A copy in which each "index" or "record" has an "origin" beside it, and each list of "records" or
 * "indexes" a list of "origins". NULL if records do not come from a cluster. */
json_t *references_resolve(const struct output *out, const json_t *value);
