/* Copying a log. A backup is a log, so restoring is the same copy the other way. */
#pragma once

#include "store/proof/verify.h"

/* Copies a log that may be in use, with the files that belong to it, to a folder that is absent or
 * empty. The copy is private, and becomes a log there only once it has been verified. */
MUST_CHECK bool store_copy(struct store *store, const char *destination,
                           const struct anchors *anchors, struct verification *result,
                           GError **error);
