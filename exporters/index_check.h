/* Compares an OpenSearch index with the log that was forwarded to it, a page at a time. */
#pragma once

#include "net/client/opensearch.h"
#include "query/history.h"

enum discrepancy_type {
    DISCREPANCY_MISSING,
    DISCREPANCY_ALTERED,
    DISCREPANCY_EXTRA,
    DISCREPANCY_CHECKPOINT,
    /* A late record or a new alias has this effect too, so it is only a warning. */
    DISCREPANCY_REATTRIBUTED,
    DISCREPANCY_TYPES,
};

struct discrepancy {
    enum discrepancy_type type;
    const char *id;        /* of the document; of the first, in a run of missing ones */
    uint64_t index, count; /* the log's records that it is about; count may be 0 */
    const char *message;
};

struct index_check {
    struct opensearch *cluster;
    struct snapshot *snapshot;
    struct history *history;
    uint64_t documents;    /* from index_count_documents() */
    uint64_t forwarded;    /* records below this must be there; later ones may be */
    uint64_t checkpointed; /* the size of a checkpoint that must be there, or 0 */
    void (*report)(const struct discrepancy *discrepancy, void *context);
    void *context;

    uint64_t records, checkpoints; /* filled in: how many were found as the log has them */
};

/* Counts the documents that name the origin. This fixes the client's view of the index: read the
 * cursor before it and take the snapshot after it, and a running forwarder causes no discrepancy.
 */
MUST_CHECK bool index_count_documents(struct opensearch *cluster, const char *origin,
                                      uint64_t *count, GError **error);

MUST_CHECK bool index_check_run(struct index_check *check, GError **error);
