/* Backup and restore. A backup is itself a complete log, so restoring is the same copy in the other
 * direction. */
#pragma once

#include "store/proof/verify.h"

/* Copies a log that may be in use, with the files that belong to it, to a folder that is absent or
 * empty. Only its owner can read the copy. It is moved into place only once it has been
 * verified. */
MUST_CHECK bool store_copy(struct store *store, const char *destination,
                           const struct anchors *anchors, struct verification *result,
                           GError **error);
