/* A block or the tail, with its hashes. No leaf is stored, so the records are hashed again from the
 * frontier before them, and must arrive at what was stored after them. Threads may hash one
 * snapshot at once, each with a stretch of its own. */
#pragma once

#include "store/block/salt.h"
#include "store/store_internal.h"

struct stretch {
    const struct snapshot *snapshot;
    struct block *block;
    bool is_tail;
    size_t count;
    struct frontier start, end;
    struct milestone milestone;
    struct salts salts;
    GString *salt_digits;
    bool keeps_canonicals;
    GString *canonicals; /* each followed by a NUL */
    struct stretch_row {
        size_t start, size; /* in `canonicals` */
        struct hash leaf, chain;
    } rows[BLOCK_RECORDS];
};

/* Borrows a block from the snapshot, so these two belong to the snapshot's own thread. */
struct stretch *stretch_new(struct snapshot *snapshot, uint64_t milestone, bool keeps_canonicals);
void stretch_free(struct stretch *stretch, struct snapshot *snapshot);

MUST_CHECK bool stretch_hash_block(struct stretch *stretch, uint64_t number, GError **error);
MUST_CHECK bool stretch_hash_tail(struct stretch *stretch, GError **error);

/* With at least the wanted fields. The salt lasts until the next call. */
void stretch_get(struct stretch *stretch, size_t row, field_set wanted, struct event *record);

struct cursor stretch_holes(const struct stretch *stretch);

/* Whether the row starts a hole. If so, reads that from `holes`, and moves `row` to its last. */
bool stretch_take_hole(const struct stretch *stretch, struct cursor *holes, size_t *row,
                       struct hole *hole);
