/* Removes records from the log, leaving every hash unchanged.
 *
 * R1: the records that authorise a removal, and a note of the work still to do, are one commit. So
 * no tombstone lacks its record, and whoever next opens the log for writing finishes the job.
 * R2: when an erasure returns, no file that the store keeps holds what was erased. */
#pragma once

#include "store/removal/tombstone.h"
#include "store/store.h"

struct record_range {
    uint64_t first, count;
};

struct removal {
    enum tombstone_type type;
    const GArray *ranges;  /* ascending and disjoint, without held records or admin ones */
    struct batch *records; /* the log.prune or log.erase records, which list the ranges */
    /* After a prune the file is shrunk if that is quick, or if it is mostly free pages, which are
     * then too scattered to be used again. With `compact` it always is, if the disk has space. */
    bool compact;
    bool *no_room; /* NULL, or set if it has not */
};

/* Other processes may read and write meanwhile. An erasure ends with a copy of the file, for which
 * writers wait. If that copy fails, so does the erasure, but no later prune. */
MUST_CHECK bool store_remove(struct store *store, const struct removal *removal, GError **error);

/* Finishes a removal that was interrupted, unless another process is already doing so. */
MUST_CHECK bool store_finish_removal(struct store *store, GError **error);

/* Whether an erasure was interrupted or its copy failed, so that the file may hold what it erased.
 */
MUST_CHECK bool store_erasure_is_unfinished(struct store *store, bool *unfinished, GError **error);

/* Builds the index and the block summaries again from the records, and drops the catalog. */
MUST_CHECK bool store_reindex(struct store *store, GError **error);
