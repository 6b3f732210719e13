/* How much a log holds, from its summaries and block headers. No column is decoded. */
#pragma once

#include "store/snapshot.h"

struct log_stats {
    uint64_t erased, pruned;
    int64_t earliest, latest; /* of `time`; earliest is the greater if no record is left */
    uint64_t bytes;           /* of the database file */
};

MUST_CHECK bool snapshot_log_stats(struct snapshot *snapshot, struct log_stats *stats,
                                   GError **error);
