/* Exact deduplication without an index of ids, whose random writes would slow every commit.
 *
 * A resent event has the same `time`, so only the tail and the blocks whose time range covers it
 * can hold the original. Their fingerprints, cached in memory, are looked up among the arriving
 * events, and a match is confirmed byte for byte. */
#pragma once

#include "store/db/view.h"

/* The cache. It belongs to one view. */
struct dedup *dedup_new(void);
void dedup_free(struct dedup *dedup);

/* Notes the fingerprints of a tail that is about to become block `number`. */
void dedup_remember(struct dedup *dedup, uint64_t number, const struct batch *tail);

/* Sets `duplicate` on each entry that is in the log, or earlier among the batches. */
MUST_CHECK bool dedup_mark(struct dedup *dedup, const struct view *view, struct txn *txn,
                           struct batch *const *batches, size_t count, GError **error);
