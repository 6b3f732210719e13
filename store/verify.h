/* Checks a whole log against itself, and against what was kept outside it. */
#pragma once

#include "store/snapshot.h"

/* Either may be NULL. A log alone cannot show that it is the one that was written. */
struct anchors {
    const char *verifier_key;
    const char *checkpoint; /* a signed note from any earlier time */
};

struct verification {
    uint64_t records;  /* that were read and found in their chain, also after a failure */
    uint64_t anchored; /* that the outside checkpoint vouches for */
};

/* Hashes every record, and checks the chain, the root and the signature. Whatever does not hold,
 * of the log or of the anchors, is ERROR_DAMAGED. */
MUST_CHECK bool verify_log(struct snapshot *snapshot, const struct anchors *anchors,
                           struct verification *result, GError **error);
