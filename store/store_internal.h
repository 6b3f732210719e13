/* The inside of the store's handles, for use within store/ only. */
#pragma once

#include "store/log_writer.h"
#include "store/snapshot.h"

struct store {
    char *folder;
    struct db *db;
    struct folder_use *use;                  /* NULL unless it is open for writing */
    _Atomic(struct digest_key *) digest_key; /* for writing: the one given out, or NULL */
    GMutex writer_lock;
    struct log_writer *writer; /* made on first use, and dropped after a failure */
};

/* As store_append(). */
MUST_CHECK bool store_add(struct store *store, const struct append_request *request,
                          GError **error);

struct snapshot {
    struct store *store;
    struct view view;
    GPtrArray *spare_blocks; /* scans may nest, and each needs its own */
    struct pins *pins;       /* NULL unless verifying */
    bool refuses_removals, has_private_catalog;
    uint64_t catalog_lag_max; /* in records */
    uint64_t pending_id;
    damage_listener *on_damage; /* or NULL */
    uint64_t skips;
    void *damage_context;
};

/* A block to decode into. It goes back with snapshot_return_block(). */
struct block *snapshot_borrow_block(struct snapshot *snapshot);
void snapshot_return_block(struct snapshot *snapshot, struct block *block);

/* As view_open_block(). Any thread may call. */
MUST_CHECK bool snapshot_open_block(const struct snapshot *snapshot, struct txn *txn,
                                    uint64_t number, struct block *block, GError **error);

/* For a snapshot that refuses removals: fails if any of its records has been removed since it was
 * taken. Call it after opening the catalog, which is made from the records that are left. */
MUST_CHECK bool snapshot_check_no_removal(const struct snapshot *snapshot, GError **error);

/* Whether a scan may go on past a block that failed to load. If not, `cause` moves to `error`. */
MUST_CHECK bool snapshot_skip_block(struct snapshot *snapshot, uint64_t number, GError **cause,
                                    GError **error);

/* The numbers of the blocks that may hold a selected record, as ascending uint64_t. */
MUST_CHECK GArray *snapshot_candidates(const struct snapshot *snapshot,
                                       const struct selection *selection, GError **error);

/* A request for the root that the log had at `size` records, filled in when a walk passes that
 * size. */
struct tree_at_size {
    uint64_t size;
    bool passed; /* false if `size` is inside a pruned subtree, or past the end */
    struct hash root;
};

/* As snapshot_walk() from 0 to the end, visiting with only the `wanted` fields and no canonical
 * form. `tree` is then what the records and tombstones hash to. */
MUST_CHECK bool snapshot_walk_whole(struct snapshot *snapshot, field_set wanted,
                                    struct tree_at_size *tree_at_size, hashed_visitor *visit,
                                    tombstone_visitor *on_tombstone, void *context,
                                    struct tree *tree, GError **error);
