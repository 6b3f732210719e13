/* All that `verify` checks in a log's folder. */
#pragma once

#include "store/proof/verify.h"

/* The records, what is derived from them, and the digest key. What does not hold is ERROR_DAMAGED.
 */
MUST_CHECK bool verify_folder(const char *folder, const struct anchors *anchors,
                              struct verification *result, GError **error);

/* An auditor's copy may come without the digest key, but a key that is there must be the log's. */
MUST_CHECK bool verify_digest_key(const struct store *store, GError **error);
