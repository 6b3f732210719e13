/* Rewrites a block with holes in the place of some of its records. */
#pragma once

#include "store/block/block.h"
#include "store/removal/removal.h"

/* The block has every column loaded, and `spans` are those from the first that reaches it. Appends
 * its new bytes and gives its new summary. The survivors' salts are written out and the block's
 * salt key is dropped, so that what was removed cannot be guessed from its hash. It fails if the
 * block does not hash to its chain, since a hole would then hide the damage. */
MUST_CHECK bool block_rewrite(const struct block *block, enum tombstone_type type,
                              const struct span *spans, size_t span_count, GString *out,
                              struct summary *summary, GError **error);
