/* Roots of parts of the tree, from the nearest stored frontier and the hashes after it. */
#include "store/store_internal.h"

#include <inttypes.h>

/* The leaves from `base` to `end`, of which `tree` has the first so far. */
struct tree_part {
    uint64_t base, end;
    struct tree tree;
};

static enum visit append_leaf(struct event *record G_GNUC_UNUSED,
                              const struct record_hashes *hashes, void *context,
                              GError **error G_GNUC_UNUSED)
{
    struct tree_part *part = context;
    tree_append(&part->tree, &hashes->leaf, 0);
    return VISIT_NEXT;
}

static enum visit append_tombstone(const struct tombstone *tombstone, void *context, GError **error)
{
    struct tree_part *part = context;
    uint64_t at = tombstone->first;
    for (size_t i = 0; i < tombstone->node_count && at < part->end; i++) {
        const unsigned level = tile_level(at, tombstone->first + tombstone->count);
        const uint64_t next = at + (UINT64_C(1) << level);
        if (next > part->base && (at < part->base || next > part->end)) {
            fail(error, ERROR_INPUT, "record %" PRIu64 " lies inside a pruned run", part->end - 1);
            return VISIT_FAIL;
        }
        if (at >= part->base)
            tree_append(&part->tree, &tombstone->nodes[i], level);
        at = next;
    }
    return VISIT_NEXT;
}

/* The largest tree of at most `size` leaves that the log has stored. */
static bool stored_tree(struct snapshot *snapshot, uint64_t size, struct tree *tree, GError **error)
{
    const struct head *head = &snapshot->view.head;
    if (size >= head->sealed.tree.size) {
        *tree = size == head->end.tree.size ? head->end.tree : head->sealed.tree;
        return true;
    }
    uint64_t number = head->blocks - 1;
    while (view_summary(&snapshot->view, number)->first > size)
        number--;
    struct block *block = snapshot_borrow_block(snapshot);
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_READ, error);
    const bool opened = txn && snapshot_open_block(snapshot, txn, number, block, error);
    if (opened)
        *tree = block->start.tree;
    snapshot_return_block(snapshot, block);
    return opened;
}

/* `base` is a multiple of a power of two that is at least the part's size. So if a stored tree ends
 * inside the part, its lowest peaks are the part's own. */
static bool root_of(struct snapshot *snapshot, struct tree_part *part, uint64_t stored_limit,
                    struct hash *root, GError **error)
{
    if (!stored_tree(snapshot, stored_limit, &part->tree, error))
        return false;
    part->tree.size -= MIN(part->tree.size, part->base);
    const uint64_t next = part->base + part->tree.size;
    if (next < part->end &&
        !snapshot_walk(snapshot, next, part->end, append_leaf, append_tombstone, part, error))
        return false;
    *root = tree_root(&part->tree);
    return true;
}

bool snapshot_root_at(struct snapshot *snapshot, uint64_t size, struct hash *root, GError **error)
{
    return root_of(snapshot, &(struct tree_part){ .end = size }, size, root, error);
}

bool snapshot_subtree_root(uint64_t first, unsigned level, struct hash *root, void *snapshot,
                           GError **error)
{
    const uint64_t end = first + (UINT64_C(1) << level);
    return root_of(snapshot, &(struct tree_part){ .base = first, .end = end }, end - 1, root,
                   error);
}
