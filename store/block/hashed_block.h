/* A block or the tail, with the hashes of its records. Leaf hashes are not stored, so the records
 * are hashed again, starting from the frontier before them, and the result must equal the hashes
 * stored after them. Several threads may hash one snapshot at once, each with its own
 * hashed_block. */
#pragma once

#include "store/block/salt.h"
#include "store/store_internal.h"

struct hashed_block {
    const struct snapshot *snapshot;
    struct block *block;
    bool is_tail;
    size_t count;
    struct frontier start, end;
    struct tree_at_size tree_at_size;
    struct salts salts;
    GString *salt_digits;
    bool keeps_canonicals;
    GString *canonicals; /* each followed by a NUL */
    struct hashed_row {
        size_t start, size; /* in `canonicals` */
        struct hash leaf, chain;
    } rows[BLOCK_RECORDS];
};

/* These two borrow and return one of the snapshot's blocks, so call them on the snapshot's own
 * thread. A load that passes `wanted_tree_size` records saves the root in `tree_at_size`. */
struct hashed_block *hashed_block_new(struct snapshot *snapshot, uint64_t wanted_tree_size,
                                      bool keeps_canonicals);
void hashed_block_free(struct hashed_block *hashed, struct snapshot *snapshot);

MUST_CHECK bool hashed_block_load(struct hashed_block *hashed, uint64_t number, GError **error);
MUST_CHECK bool hashed_block_load_tail(struct hashed_block *hashed, GError **error);

/* Fills in at least the wanted fields of a row. The salt lasts until the next call. */
void hashed_block_get(struct hashed_block *hashed, size_t row, field_set wanted,
                      struct event *record);

struct cursor hashed_block_tombstones(const struct hashed_block *hashed);

/* Whether the row starts a tombstone. If so, decodes it from `tombstones`, and advances `*row` to
 * the last row that it covers. */
bool hashed_block_take_tombstone(const struct hashed_block *hashed, struct cursor *tombstones,
                                 size_t *row, struct tombstone *tombstone);
