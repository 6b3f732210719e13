/* The inside of the store's handles, for this room only. */
#pragma once

#include "store/snapshot.h"
#include "store/writer.h"

struct store {
    char *folder;
    struct db *db;
    GMutex writer_lock;
    struct writer *writer; /* made on first use, and dropped after a failure */
};

/* As store_append(). */
MUST_CHECK bool store_add(struct store *store, const struct addition *addition, GError **error);

struct snapshot {
    struct store *store;
    struct view view;
    GPtrArray *spare_blocks; /* scans may nest, and each needs its own */
    GArray *pins; /* once wary: the hash of each block's bytes, as they were first read */
    damage_listener *on_damage; /* or NULL */
    uint64_t skips;
};

/* A block to decode into. It goes back with snapshot_return_block(). */
struct block *snapshot_borrow_block(struct snapshot *snapshot);
void snapshot_return_block(struct snapshot *snapshot, struct block *block);

/* As view_open_block(). A wary snapshot must first open its blocks in order. */
MUST_CHECK bool snapshot_open_block(const struct snapshot *snapshot, struct txn *txn,
                                    uint64_t number, struct block *block, GError **error);

/* Whether a scan may go on past a block that failed to load. If not, `cause` moves to `error`. */
MUST_CHECK bool snapshot_skip_block(struct snapshot *snapshot, uint64_t number, GError **cause,
                                    GError **error);

/* For each block, whether it may hold a selected record. The caller frees the result. */
MUST_CHECK bool *snapshot_candidates(const struct snapshot *snapshot,
                                     const struct selection *selection, GError **error);
