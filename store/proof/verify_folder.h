/* All that `verify` checks in a log's folder. */
#pragma once

#include "store/proof/verify.h"

/* The records, what is derived from them, and the digest key. What does not hold is ERROR_DAMAGED.
 */
MUST_CHECK bool verify_folder(const char *folder, const struct anchors *anchors,
                              struct verification *result, GError **error);
