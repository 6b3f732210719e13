/* Publishes checkpoints to a folder, which should be outside the control of the log's host. */
#pragma once

#include "store/store.h"

/* Adds the latest signed checkpoint as SIZE.checkpoint, with the size in twenty digits so that the
 * names sort. A file is never replaced: one that says something else is an error. */
MUST_CHECK bool publish_checkpoint(struct store *store, const char *folder, GError **error);
