/* The index: which blocks may hold a value. It keeps short hashes, so it can name a block in vain
 * but never misses one. Each block gets a sorted run, and every 64 runs are merged into one, so
 * that no commit writes to random places.
 *
 * The first `head.unfolded_blocks` blocks have format 1's terms: no trace ids, and nothing folded.
 */
#pragma once

#include "store/block/block.h"
#include "store/db/db.h"
#include "store/selection.h"

#define FORMAT_1_INDEXED_FIELDS                                                          \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | \
     FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_TEMPLATE) |  \
     FIELD_BIT(FIELD_RESOURCE))

/* A change to either of these needs a reader flag (store/db/features.h). */
#define INDEXED_FIELDS (FORMAT_1_INDEXED_FIELDS | FIELD_BIT(FIELD_TRACE_ID))
#define FOLDED_FIELDS (FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_RESOURCE))

enum {
    GROUP_BLOCKS = 64
};

/* Forgets the group that starts at this block, whose blocks must then be added again. */
MUST_CHECK bool terms_drop_group(struct txn *txn, uint64_t first, GError **error);

/* Indexes the next block, which has its INDEXED_FIELDS loaded. */
MUST_CHECK bool terms_add(struct txn *txn, const struct head *head, uint64_t number,
                          const struct block *block, GError **error);

/* Sets found[n], for n below `blocks`, where block n may hold one of the clause's texts. The
 * clause's text fields must all be indexed, and those with spellings folded. */
MUST_CHECK bool terms_find(struct txn *txn, const struct clause *clause, uint64_t blocks,
                           bool *found, GError **error);

/* Appends to an array of uint64_t the postings that terms_add() would make of a block. */
void terms_collect(GArray *postings, const struct head *head, uint64_t number,
                   const struct block *block);

/* Bit n is for block n of a group. */
struct terms_difference {
    uint64_t missing, extra;
};

/* Sets the index of the group from block `first` to `end` against the postings collected from those
 * blocks, which it sorts. */
MUST_CHECK bool terms_compare(struct txn *txn, uint64_t first, uint64_t end, GArray *expected,
                              struct terms_difference *difference, GError **error);
