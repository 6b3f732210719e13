/* Checks a whole log against itself, and against what was kept outside it. */
#pragma once

#include "store/snapshot.h"

/* Either may be NULL. A log alone cannot show that it is the one that was written. */
struct anchors {
    const char *verifier_key;
    const char *checkpoint; /* a signed note from any earlier time */
};

struct verification {
    uint64_t records;        /* found in their chain, removed ones too; also after a failure */
    uint64_t erased, pruned; /* of those */
    uint64_t lingering;      /* listed by a removal, and still there */
    uint64_t anchored;       /* that the outside checkpoint vouches for */
    bool catalog_unchecked;  /* it could not be read, or a removal is under way */

    /* After a failure: */
    bool derived;     /* the records hold, and store_reindex() repairs the rest */
    bool uncheckable; /* the log holds, but the outside checkpoint ends inside a pruned run */
    bool located;
    uint64_t first_damaged; /* if located: the record, or the first of its block */
};

/* Hashes every record, and checks the chain, the root, the signature, and that a later record lists
 * each hole. It reads no index or catalog. Whatever does not hold, of the log or of the anchors, is
 * ERROR_DAMAGED. */
MUST_CHECK bool verify_log(struct snapshot *snapshot, const struct anchors *anchors,
                           struct verification *result, GError **error);

/* After verify_log(), with its result: checks that the block summaries, the index and the catalog
 * say what the records do, as they are now. Others may write and remove meanwhile. */
MUST_CHECK bool verify_derived(struct store *store, struct verification *result, GError **error);

/* The catalog's part of that. One that readers would discard, or that is only behind, passes. */
MUST_CHECK bool verify_catalog(struct store *store, struct verification *result, GError **error);

static inline void verification_locate(struct verification *result, uint64_t index)
{
    result->located = true;
    result->first_damaged = index;
}
