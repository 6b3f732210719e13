/* Many logs as one record source: the records that their collectors forwarded to one OpenSearch
 * index, as of one point in time. They come log by log, and `index` holds the log's number in the
 * bits above the record's own index, so that an analysis needs no notion of logs. */
#pragma once

#include "net/client/opensearch.h"
#include "query/record_source.h"

enum {
    CLUSTER_INDEX_BITS = 40,
    CLUSTER_LOGS_MAX = (1 << (53 - CLUSTER_INDEX_BITS)) - 1, /* JSON carries 53 bits exactly */
};

struct cluster_log {
    char *origin;
    uint64_t size;    /* one past its highest index here */
    uint64_t records; /* fewer than `size` if some have not arrived; more after a restore */
};

/* Takes ownership of the client, even on failure. */
MUST_CHECK struct record_source *record_source_from_cluster(struct opensearch *client,
                                                            GError **error);

/* The logs of a cluster source, as `struct cluster_log`, sorted by origin. */
const GArray *cluster_logs(const struct record_source *source);

/* Turns a combined index into the record's own, and returns its log's origin. NULL, with nothing
 * changed, if it is no combined index. */
const char *cluster_locate(const struct record_source *source, uint64_t *index);
