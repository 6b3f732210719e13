/* The small structures of the on-disk format, which docs/reference/format.md lays out byte by byte.
 *
 *     block 0 | block 1 | ... | block n-1 | tail
 *                                         ^ head.sealed    ^ head.end */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "store/db/features.h"
#include "store/proof/tree.h"

enum {
    /* The version of the head's layout. Format 1 had no feature list. Later changes set a feature
     * flag instead of raising this. */
    FORMAT_VERSION = 2,
    /* A block ends at each multiple of this, and sooner if its rows pass BLOCK_ROW_BYTES. */
    BLOCK_RECORDS = 4096,
    BLOCK_ROW_BYTES = 8 << 20,
    NAME_BYTES = 384,
    NOTE_BYTES = 1024,
};

struct salt_key {
    uint8_t bytes[16];
};

/* The hash state after some number of records: enough to hash the following ones. */
struct frontier {
    struct hash chain;
    struct tree tree;
};

void frontier_advance(struct frontier *frontier, const struct hash *leaf);
bool frontier_equal(const struct frontier *left, const struct frontier *right);
void frontier_encode(GString *out, const struct frontier *frontier);
void frontier_decode(struct cursor *in, struct frontier *frontier);

/* The log's current state: the one value that every commit replaces. */
struct head {
    struct features features;
    char origin[NAME_BYTES];
    char verifier_key[NAME_BYTES];
    uint64_t blocks;
    uint64_t generation;    /* rises when records have been removed */
    struct frontier sealed; /* after the last block */
    struct frontier end;    /* after the tail */
    struct salt_key tail_salt_key;
    char checkpoint[NOTE_BYTES]; /* the signed note for `end` */
    uint64_t unfolded_blocks;    /* this many leading blocks are indexed as in format 1 */
};

/* Always in the present format, so the first commit upgrades an older log. */
void head_encode(GString *out, const struct head *head);

/* It is ERROR_NEWER if the log's records cannot be read. */
MUST_CHECK bool head_decode(struct bytes bytes, struct head *head, GError **error);

/* What a reader needs to skip a block without opening it. */
struct summary {
    uint64_t first;
    uint32_t count;
    int64_t earliest, latest;         /* of `time` */
    uint64_t kinds;                   /* bit n for kind n */
    uint64_t kinds_without_principal; /* likewise, of the records without a principal */
    /* How many records are tombstones. It is 0 in a summary that was written in format 1. */
    uint32_t removed;
};

void summary_encode(GString *out, const struct summary *summary);
MUST_CHECK bool summary_decode(struct bytes bytes, struct summary *summary);
