/* How output names a record. In one log its index is enough; from a cluster, it takes the origin of
 * its log and its index there. */
#pragma once

#include "base/json/json.h"

#include <stdint.h>

struct record_source;

/* The cluster source that records now come from, which it borrows, or NULL. */
void references_set_cluster(const struct record_source *cluster);

/* The origin of a cluster's record, whose `index` becomes its own; otherwise NULL. */
const char *reference_locate(uint64_t *index);

/* "12" or "ORIGIN#12". The caller frees it. */
char *reference_text(uint64_t index);

/* A copy in which each "index" or "record" has an "origin" beside it, and each list of "records" or
 * "indexes" a list of "origins". NULL if records do not come from a cluster. */
json_t *references_resolve(const json_t *value);
