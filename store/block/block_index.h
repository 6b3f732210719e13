/* The index that says which blocks may contain a value. A term is a short hash of a field and a
 * value, and a posting is a term plus a block number. So a search can name a block that lacks the
 * value, but never misses one that has it. Each block's postings are stored as a sorted run, and
 * every 64 runs (a group) are merged into one, so that no commit writes to random places.
 *
 * The first `head.unfolded_blocks` blocks are indexed as in format 1: without trace ids, and
 * without folding spellings (event/spelling.h). */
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

/* Deletes the index of the group that starts at this block. Its blocks must then be added again. */
MUST_CHECK bool block_index_drop_group(struct txn *txn, uint64_t first, GError **error);

/* Indexes the next block, which has its INDEXED_FIELDS loaded. */
MUST_CHECK bool block_index_add(struct txn *txn, const struct head *head, uint64_t number,
                                const struct block *block, GError **error);

/* Sets found[n], for n below `blocks`, where block n may hold one of the clause's strings. The
 * clause's text fields must all be indexed, and those with spellings folded. */
MUST_CHECK bool block_index_find(struct txn *txn, const struct clause *clause, uint64_t blocks,
                                 bool *found, GError **error);

/* Appends to an array of uint64_t the postings that block_index_add() would make of a block. */
void block_index_collect(GArray *postings, const struct head *head, uint64_t number,
                         const struct block *block);

/* Bit n is for block n of a group. */
struct block_index_difference {
    uint64_t missing, extra;
};

/* Compares the stored index of the blocks from `first` to `end`, which are one group, with the
 * `expected` postings collected from those blocks. It sorts `expected`. */
MUST_CHECK bool block_index_compare(struct txn *txn, uint64_t first, uint64_t end, GArray *expected,
                                    struct block_index_difference *difference, GError **error);
