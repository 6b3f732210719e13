#include "store/block/hashed_block.h"

#include "base/unzeroed.h"
#include "event/canonical.h"

#include <inttypes.h>

struct stretch *stretch_new(struct snapshot *snapshot, uint64_t milestone, bool keeps_canonicals)
{
    struct stretch *stretch = g_new(struct stretch, 1);
    stretch->snapshot = snapshot;
    stretch->block = snapshot_borrow_block(snapshot);
    stretch->milestone = (struct milestone){ .size = milestone };
    stretch->salt_digits = g_string_new(NULL);
    stretch->keeps_canonicals = keeps_canonicals;
    stretch->canonicals = g_string_new(NULL);
    return stretch;
}

void stretch_free(struct stretch *stretch, struct snapshot *snapshot)
{
    snapshot_return_block(snapshot, stretch->block);
    g_string_free(stretch->salt_digits, true);
    g_string_free(stretch->canonicals, true);
    g_free(stretch);
}

void stretch_get(struct stretch *stretch, size_t row, field_set wanted, struct event *record)
{
    if (stretch->is_tail)
        batch_get(stretch->snapshot->view.tail, row, record);
    else
        block_get(stretch->block, row, wanted, record);
    event_set_number(record, FIELD_INDEX, (int64_t)(stretch->start.tree.size + row));
    if (wanted & FIELD_BIT(FIELD_SALT))
        salts_apply(&stretch->salts, row, stretch->salt_digits, record);
}

struct cursor stretch_holes(const struct stretch *stretch)
{
    return stretch->is_tail ? (struct cursor){ 0 } : cursor_over(bytes_of(stretch->block->holes));
}

bool stretch_take_hole(const struct stretch *stretch, struct cursor *holes, size_t *row,
                       struct hole *hole)
{
    if (stretch->is_tail || !stretch->block->missing[*row])
        return false;
    hole_decode(holes, hole);
    *row += hole->count - 1;
    return true;
}

static void pass(struct milestone *milestone, const struct tree *tree)
{
    if (tree->size != milestone->size)
        return;
    milestone->root = tree_root(tree);
    milestone->passed = true;
}

static void cross_hole(struct stretch *stretch, const struct hole *hole)
{
    struct tree tree = stretch->end.tree;
    for (size_t i = 0; i < hole->node_count; i++) {
        tree_append(&tree, &hole->nodes[i], tile_level(tree.size, hole->first + hole->count));
        pass(&stretch->milestone, &tree);
    }
    frontier_cross(&stretch->end, hole);
}

static void hash_row(struct stretch *stretch, size_t row)
{
    GString *canonicals = stretch->canonicals;
    struct stretch_row *hashed = &stretch->rows[row];
    struct event record UNZEROED;
    stretch_get(stretch, row, ALL_FIELDS, &record);
    if (!stretch->keeps_canonicals)
        canonicals->len = 0;
    hashed->start = canonicals->len;
    canonical_append(canonicals, &record);
    hashed->size = canonicals->len - hashed->start;
    hashed->leaf = hash_leaf(canonicals->str + hashed->start, hashed->size);
    put_u8(canonicals, 0);
    frontier_advance(&stretch->end, &hashed->leaf);
    hashed->chain = stretch->end.chain;
    pass(&stretch->milestone, &stretch->end.tree);
}

static void hash_rows(struct stretch *stretch, const struct frontier *start, size_t count,
                      const struct salt_key *salt_key)
{
    stretch->start = stretch->end = *start;
    stretch->count = count;
    stretch->milestone.passed = false;
    pass(&stretch->milestone, &start->tree);
    salts_derive(&stretch->salts, salt_key, count);
    g_string_truncate(stretch->canonicals, 0);
    struct cursor holes = stretch_holes(stretch);
    struct hole hole;
    for (size_t row = 0; row < count; row++) {
        if (stretch_take_hole(stretch, &holes, &row, &hole))
            cross_hole(stretch, &hole);
        else
            hash_row(stretch, row);
    }
}

static bool fail_altered(const struct stretch *stretch, GError **error)
{
    const uint64_t first = stretch->start.tree.size;
    if (stretch->count == 0)
        return fail(error, ERROR_DAMAGED, "the log's head does not follow from its records");
    return fail(error, ERROR_DAMAGED,
                "records %" PRIu64 " to %" PRIu64 " do not hash to the log's chain: "
                "one of them has been altered",
                first, first + stretch->count - 1);
}

static bool load_block(struct stretch *stretch, uint64_t number, GError **error)
{
    g_autoptr(Txn) txn = db_begin(stretch->snapshot->store->db, DB_READ, error);
    return txn && snapshot_open_block(stretch->snapshot, txn, number, stretch->block, error) &&
           block_load(stretch->block, ALL_FIELDS, error);
}

bool stretch_hash_block(struct stretch *stretch, uint64_t number, GError **error)
{
    const struct block *block = stretch->block;
    if (!load_block(stretch, number, error))
        return false;
    stretch->is_tail = false;
    hash_rows(stretch, &block->start, block->count, &block->salt_key);
    return hash_equal(&stretch->end.chain, &block->end_chain) || fail_altered(stretch, error);
}

bool stretch_hash_tail(struct stretch *stretch, GError **error)
{
    const struct view *view = &stretch->snapshot->view;
    stretch->is_tail = true;
    hash_rows(stretch, &view->head.sealed, batch_count(view->tail), &view->head.tail_salt_key);
    return frontier_equal(&stretch->end, &view->head.end) || fail_altered(stretch, error);
}
