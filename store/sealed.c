/* Scanning with hashes. No leaf is stored, so each stretch of records, a block or the tail, is
 * hashed again from the frontier before it, and must arrive at the chain that was stored after it.
 */
#include "store/internal.h"

#include "event/canonical.h"
#include "store/salt.h"

#include <inttypes.h>

struct sealed_scan {
    struct snapshot *snapshot;
    const struct selection *selection;
    sealed_visitor *visit;
    void *context;
    struct frontier reached; /* after the last stretch that was hashed */

    const struct block *block; /* the stretch in hand; NULL for the tail */
    uint64_t first;
    size_t count;
    struct salts salts;
    GString *salt_digits;
    GString *canonicals; /* each followed by a NUL */
    struct {
        size_t start, size;
        struct hash leaf, chain;
    } rows[BLOCK_RECORDS];
};

static void get_record(struct sealed_scan *scan, size_t row, struct event *record)
{
    if (scan->block)
        block_get(scan->block, row, ALL_FIELDS, record);
    else
        batch_get(scan->snapshot->view.tail, row, record);
    event_set_number(record, FIELD_INDEX, (int64_t)(scan->first + row));
    salts_apply(&scan->salts, row, scan->salt_digits, record);
}

static bool fail_altered(const struct sealed_scan *scan, GError **error)
{
    if (scan->count == 0)
        return fail(error, ERROR_DAMAGED, "the log's head does not follow from its records");
    return fail(error, ERROR_DAMAGED,
                "records %" PRIu64 " to %" PRIu64 " do not hash to the log's chain: "
                "one of them has been altered",
                scan->first, scan->first + scan->count - 1);
}

static bool hash_stretch(struct sealed_scan *scan, const struct frontier *start,
                         const struct salt_key *salt_key, GError **error)
{
    scan->first = start->tree.size;
    if (scan->reached.tree.size == scan->first && !frontier_equal(&scan->reached, start))
        return fail(error, ERROR_DAMAGED, "the chain is broken before record %" PRIu64,
                    scan->first);
    scan->reached = *start;
    salts_derive(&scan->salts, salt_key, scan->count);
    GString *canonicals = g_string_truncate(scan->canonicals, 0);
    for (size_t row = 0; row < scan->count; row++) {
        struct event record;
        get_record(scan, row, &record);
        const size_t offset = canonicals->len;
        canonical_append(canonicals, &record);
        scan->rows[row].start = offset;
        scan->rows[row].size = canonicals->len - offset;
        scan->rows[row].leaf = hash_leaf(canonicals->str + offset, scan->rows[row].size);
        frontier_advance(&scan->reached, &scan->rows[row].leaf);
        scan->rows[row].chain = scan->reached.chain;
        put_u8(canonicals, 0);
    }
    return true;
}

static enum visit visit_stretch(struct sealed_scan *scan, GError **error)
{
    enum visit next = VISIT_NEXT;
    for (size_t row = 0; row < scan->count && next == VISIT_NEXT; row++) {
        struct event record;
        get_record(scan, row, &record);
        if (!selection_matches(scan->selection, &record))
            continue;
        const GString canonical = { .str = scan->canonicals->str + scan->rows[row].start,
                                    .len = scan->rows[row].size };
        const struct seal seal = { snapshot_origin(scan->snapshot), &canonical,
                                   scan->rows[row].leaf, scan->rows[row].chain };
        next = scan->visit(&record, &seal, scan->context, error);
    }
    return next;
}

static bool load_block(const struct snapshot *snapshot, uint64_t number, struct block *block,
                       GError **error)
{
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_READ, error);
    return txn && snapshot_open_block(snapshot, txn, number, block, error) &&
           block_load(block, ALL_FIELDS, error);
}

static bool hash_block(struct sealed_scan *scan, uint64_t number, struct block *block,
                       GError **error)
{
    if (!load_block(scan->snapshot, number, block, error))
        return false;
    scan->block = block;
    scan->count = block->count;
    return hash_stretch(scan, &block->start, &block->salt_key, error) &&
           (hash_equal(&scan->reached.chain, &block->end_chain) || fail_altered(scan, error));
}

static bool hash_tail(struct sealed_scan *scan, GError **error)
{
    const struct view *view = &scan->snapshot->view;
    scan->block = NULL;
    scan->count = batch_count(view->tail);
    return hash_stretch(scan, &view->head.sealed, &view->head.tail_salt_key, error) &&
           (frontier_equal(&scan->reached, &view->head.end) || fail_altered(scan, error));
}

bool snapshot_scan_sealed(struct snapshot *snapshot, const struct selection *selection,
                          sealed_visitor *visit, void *context, GError **error)
{
    g_autofree bool *candidates = snapshot_candidates(snapshot, selection, error);
    if (!candidates)
        return false;
    g_autoptr(GString) salt_digits = g_string_new(NULL);
    g_autoptr(GString) canonicals = g_string_new(NULL);
    g_autofree struct sealed_scan *scan = g_new0(struct sealed_scan, 1);
    scan->snapshot = snapshot;
    scan->selection = selection;
    scan->visit = visit;
    scan->context = context;
    scan->salt_digits = salt_digits;
    scan->canonicals = canonicals;

    const struct head *head = &snapshot->view.head;
    struct block *block = snapshot_borrow_block(snapshot);
    enum visit next = VISIT_NEXT;
    for (uint64_t number = 0; number < head->blocks && next == VISIT_NEXT; number++)
        if (candidates[number])
            next = hash_block(scan, number, block, error) ? visit_stretch(scan, error) : VISIT_FAIL;
    if (next == VISIT_NEXT && selection->end > head->sealed.tree.size)
        next = hash_tail(scan, error) ? visit_stretch(scan, error) : VISIT_FAIL;
    snapshot_return_block(snapshot, block);
    return next != VISIT_FAIL;
}

static enum visit append_leaf(struct event *record G_GNUC_UNUSED, const struct seal *seal,
                              void *tree, GError **error G_GNUC_UNUSED)
{
    tree_append(tree, &seal->leaf, 0);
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
    const bool loaded = load_block(snapshot, number, block, error);
    if (loaded)
        *tree = block->start.tree;
    snapshot_return_block(snapshot, block);
    return loaded;
}

bool snapshot_root_at(struct snapshot *snapshot, uint64_t size, struct hash *root, GError **error)
{
    struct tree tree;
    if (!stored_tree(snapshot, size, &tree, error))
        return false;
    g_auto(Selection) rest;
    selection_init(&rest);
    rest.first = tree.size;
    rest.end = size;
    if (tree.size < size && !snapshot_scan_sealed(snapshot, &rest, append_leaf, &tree, error))
        return false;
    *root = tree_root(&tree);
    return true;
}
