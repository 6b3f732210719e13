#include "store/block/hashed_block.h"

#include "base/unzeroed.h"
#include "event/canonical.h"

#include <inttypes.h>

struct hashed_block *hashed_block_new(struct snapshot *snapshot, uint64_t wanted_tree_size,
                                      bool keeps_canonicals)
{
    struct hashed_block *hashed = g_new(struct hashed_block, 1);
    hashed->snapshot = snapshot;
    hashed->block = snapshot_borrow_block(snapshot);
    hashed->tree_at_size = (struct tree_at_size){ .size = wanted_tree_size };
    hashed->salt_digits = g_string_new(NULL);
    hashed->keeps_canonicals = keeps_canonicals;
    hashed->canonicals = g_string_new(NULL);
    return hashed;
}

void hashed_block_free(struct hashed_block *hashed, struct snapshot *snapshot)
{
    snapshot_return_block(snapshot, hashed->block);
    g_string_free(hashed->salt_digits, true);
    g_string_free(hashed->canonicals, true);
    g_free(hashed);
}

void hashed_block_get(struct hashed_block *hashed, size_t row, field_set wanted,
                      struct event *record)
{
    if (hashed->is_tail)
        batch_get(hashed->snapshot->view.tail, row, record);
    else
        block_get(hashed->block, row, wanted, record);
    event_set_number(record, FIELD_INDEX, (int64_t)(hashed->start.tree.size + row));
    if (wanted & FIELD_BIT(FIELD_SALT))
        salts_apply(&hashed->salts, row, hashed->salt_digits, record);
}

struct cursor hashed_block_tombstones(const struct hashed_block *hashed)
{
    return hashed->is_tail ? (struct cursor){ 0 }
                           : cursor_over(bytes_of(hashed->block->tombstones));
}

bool hashed_block_take_tombstone(const struct hashed_block *hashed, struct cursor *tombstones,
                                 size_t *row, struct tombstone *tombstone)
{
    if (hashed->is_tail || !hashed->block->missing[*row])
        return false;
    tombstone_decode(tombstones, tombstone);
    *row += tombstone->count - 1;
    return true;
}

static void save_root_if_at_size(struct tree_at_size *tree_at_size, const struct tree *tree)
{
    if (tree->size != tree_at_size->size)
        return;
    tree_at_size->root = tree_root(tree);
    tree_at_size->passed = true;
}

static void hash_tombstone(struct hashed_block *hashed, const struct tombstone *tombstone)
{
    struct tree tree = hashed->end.tree;
    for (size_t i = 0; i < tombstone->node_count; i++) {
        tree_append(&tree, &tombstone->nodes[i],
                    tile_level(tree.size, tombstone->first + tombstone->count));
        save_root_if_at_size(&hashed->tree_at_size, &tree);
    }
    frontier_skip_tombstone(&hashed->end, tombstone);
}

static void hash_row(struct hashed_block *hashed, size_t row)
{
    GString *canonicals = hashed->canonicals;
    struct hashed_row *entry = &hashed->rows[row];
    struct event record UNZEROED;
    hashed_block_get(hashed, row, ALL_FIELDS, &record);
    if (!hashed->keeps_canonicals)
        canonicals->len = 0;
    entry->start = canonicals->len;
    canonical_append(canonicals, &record);
    entry->size = canonicals->len - entry->start;
    entry->leaf = hash_leaf(canonicals->str + entry->start, entry->size);
    put_u8(canonicals, 0);
    frontier_advance(&hashed->end, &entry->leaf);
    entry->chain = hashed->end.chain;
    save_root_if_at_size(&hashed->tree_at_size, &hashed->end.tree);
}

static void hash_rows(struct hashed_block *hashed, const struct frontier *start, size_t count,
                      const struct salt_key *salt_key)
{
    hashed->start = hashed->end = *start;
    hashed->count = count;
    hashed->tree_at_size.passed = false;
    save_root_if_at_size(&hashed->tree_at_size, &start->tree);
    salts_derive(&hashed->salts, salt_key, count);
    g_string_truncate(hashed->canonicals, 0);
    struct cursor tombstones = hashed_block_tombstones(hashed);
    struct tombstone tombstone;
    for (size_t row = 0; row < count; row++) {
        if (hashed_block_take_tombstone(hashed, &tombstones, &row, &tombstone))
            hash_tombstone(hashed, &tombstone);
        else
            hash_row(hashed, row);
    }
}

static bool fail_altered(const struct hashed_block *hashed, GError **error)
{
    const uint64_t first = hashed->start.tree.size;
    if (hashed->count == 0)
        return fail(error, ERROR_DAMAGED, "the log's head does not follow from its records");
    return fail(error, ERROR_DAMAGED,
                "records %" PRIu64 " to %" PRIu64 " do not hash to the log's chain: "
                "one of them has been altered",
                first, first + hashed->count - 1);
}

static bool load_block(struct hashed_block *hashed, uint64_t number, GError **error)
{
    g_autoptr(Txn) txn = db_begin(hashed->snapshot->store->db, DB_READ, error);
    return txn && snapshot_open_block(hashed->snapshot, txn, number, hashed->block, error) &&
           block_load(hashed->block, ALL_FIELDS, error);
}

bool hashed_block_load(struct hashed_block *hashed, uint64_t number, GError **error)
{
    const struct block *block = hashed->block;
    if (!load_block(hashed, number, error))
        return false;
    hashed->is_tail = false;
    hash_rows(hashed, &block->start, block->count, &block->salt_key);
    return hash_equal(&hashed->end.chain, &block->end_chain) || fail_altered(hashed, error);
}

bool hashed_block_load_tail(struct hashed_block *hashed, GError **error)
{
    const struct view *view = &hashed->snapshot->view;
    hashed->is_tail = true;
    hash_rows(hashed, &view->head.sealed, batch_count(view->tail), &view->head.tail_salt_key);
    return frontier_equal(&hashed->end, &view->head.end) || fail_altered(hashed, error);
}
