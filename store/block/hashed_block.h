/* A block or the tail, with its hashes. No leaf is stored, so the records are hashed again from the
 * frontier before them, and must arrive at what was stored after them. Threads may hash one
 * snapshot at once, each with a stretch of its own. */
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

/* Borrows a block from the snapshot, so these two belong to the snapshot's own thread. */
struct hashed_block *hashed_block_new(struct snapshot *snapshot, uint64_t tree_at_size,
                                      bool keeps_canonicals);
void hashed_block_free(struct hashed_block *hashed, struct snapshot *snapshot);

MUST_CHECK bool hashed_block_load(struct hashed_block *hashed, uint64_t number, GError **error);
MUST_CHECK bool hashed_block_load_tail(struct hashed_block *hashed, GError **error);

/* With at least the wanted fields. The salt lasts until the next call. */
void hashed_block_get(struct hashed_block *hashed, size_t row, field_set wanted,
                      struct event *record);

struct cursor stretch_tombstones(const struct hashed_block *hashed);

/* Whether the row starts a hole. If so, reads that from `holes`, and moves `row` to its last. */
bool stretch_take_tombstone(const struct hashed_block *hashed, struct cursor *tombstones,
                            size_t *row, struct tombstone *tombstone);
