/* Rewrites a block with tombstones in place of some of its records. */
#pragma once

#include "store/block/block.h"
#include "store/removal/removal.h"

/* The block has every column loaded, and `ranges` starts with the first range that overlaps it.
 * Appends its new bytes and gives its new summary. The salts of the remaining records are stored
 * explicitly and the block's salt key is dropped, so that what was removed cannot be guessed from
 * its hash. It fails if the block does not hash to its chain, since a tombstone would then hide the
 * damage. */
MUST_CHECK bool block_rewrite(const struct block *block, enum tombstone_type type,
                              const struct record_range *ranges, size_t range_count, GString *out,
                              struct summary *summary, GError **error);
