/* Repairs a log, from its own records or from a backup. */
#pragma once

#include "store/store.h"

/* Replaces each unreadable block summary with one made from its block. */
MUST_CHECK bool store_repair_summaries(struct store *store, GError **error);

/* Writes the folder's copy of the latest checkpoint again. */
MUST_CHECK bool store_repair_checkpoint_file(struct store *store, GError **error);

/* Replaces each damaged block with the backup's, less what has been pruned or erased since. It
 * changes nothing unless that makes the chain whole. Run store_reindex() next. */
MUST_CHECK bool store_repair_blocks(struct store *store, struct store *backup, uint64_t *repaired,
                                    GError **error);
