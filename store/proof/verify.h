/* Checks a whole log against itself, and against what was kept outside it. */
#pragma once

#include "store/snapshot.h"

/* What was kept outside the log; either may be NULL. A log alone cannot prove that it was not
 * replaced as a whole. */
struct anchors {
    const char *verifier_key;
    const char *checkpoint; /* a signed note from any earlier time */
};

struct verification {
    uint64_t records;        /* checked so far, removed ones included; set even on failure */
    uint64_t erased, pruned; /* of those */
    uint64_t lingering;      /* listed by a removal, but still in the log */
    uint64_t anchored;       /* records that the outside checkpoint covers */
    bool catalog_unchecked;  /* it could not be read, or a removal is under way */

    /* After a failure: */
    bool derived;     /* only derived data is wrong, and store_reindex() repairs it */
    bool uncheckable; /* the log holds, but the outside checkpoint ends inside a pruned run */
    bool located;
    uint64_t first_damaged; /* if located: the record, or the first of its block */
};

/* Hashes every record, and checks the chain, the root, the signature, and that a later record lists
 * each tombstone. It reads no index or catalog. Whatever does not hold, of the log or of the
 * anchors, is ERROR_DAMAGED. */
MUST_CHECK bool verify_log(struct snapshot *snapshot, const struct anchors *anchors,
                           struct verification *result, GError **error);

/* After verify_log(), with its result: checks that the block summaries, the index and the catalog
 * say what the records do, as they are now. Others may write and remove meanwhile. */
MUST_CHECK bool verify_derived(struct store *store, struct verification *result, GError **error);

/* The catalog's part of verify_derived(). A catalog that readers would discard, or that is only out
 * of date, passes. */
MUST_CHECK bool verify_catalog(struct store *store, struct verification *result, GError **error);

static inline void verification_locate(struct verification *result, uint64_t index)
{
    result->located = true;
    result->first_damaged = index;
}
