/* Checkpoints left in a folder that someone else keeps. */
#pragma once

#include "store/store.h"

/* Adds the latest signed checkpoint as SIZE.checkpoint, with the size in twenty digits so that the
 * names sort. A file is never replaced: one that says something else is an error. */
MUST_CHECK bool publish_checkpoint(struct store *store, const char *folder, GError **error);
