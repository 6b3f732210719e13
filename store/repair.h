/* Repairs a log that fails to open only because derived data is damaged. */
#pragma once

#include "store/store.h"

/* Replaces each unreadable block summary with one made from its block. */
MUST_CHECK bool store_repair_summaries(struct store *store, GError **error);

/* Writes the folder's copy of the latest checkpoint again. */
MUST_CHECK bool store_repair_checkpoint_file(struct store *store, GError **error);
