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
    hole_visitor *visit_hole; /* or NULL */
    struct hole run;          /* pruned, and not yet visited since the next block may lengthen it */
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

static struct cursor holes_of(const struct sealed_scan *scan)
{
    return scan->block ? cursor_over(bytes_of(scan->block->holes)) : (struct cursor){ 0 };
}

/* Whether the row starts a hole. If so, reads that, and moves `row` to its last. */
static bool take_hole(const struct sealed_scan *scan, struct cursor *holes, size_t *row,
                      struct hole *hole)
{
    if (!scan->block || !scan->block->missing[*row])
        return false;
    hole_decode(holes, hole);
    *row += hole->count - 1;
    return true;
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
    struct cursor holes = holes_of(scan);
    struct hole hole;
    for (size_t row = 0; row < scan->count; row++) {
        if (take_hole(scan, &holes, &row, &hole)) {
            frontier_cross(&scan->reached, &hole);
            continue;
        }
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

static enum visit end_run(struct sealed_scan *scan, GError **error)
{
    const enum visit next =
        scan->run.count > 0 ? scan->visit_hole(&scan->run, scan->context, error) : VISIT_NEXT;
    scan->run.count = 0;
    return next;
}

static enum visit visit_hole(struct sealed_scan *scan, const struct hole *hole, GError **error)
{
    if (!scan->visit_hole || hole->first >= scan->selection->end ||
        hole->first + hole->count <= scan->selection->first)
        return VISIT_NEXT;
    if (hole->type == HOLE_ERASED) {
        const enum visit next = end_run(scan, error);
        return next == VISIT_NEXT ? scan->visit_hole(hole, scan->context, error) : next;
    }
    if (scan->run.count > 0)
        hole_join(&scan->run, hole);
    else
        scan->run = *hole;
    return VISIT_NEXT;
}

static enum visit visit_row(struct sealed_scan *scan, size_t row, GError **error)
{
    struct event record;
    get_record(scan, row, &record);
    if (!selection_matches(scan->selection, &record))
        return VISIT_NEXT;
    const GString canonical = { .str = scan->canonicals->str + scan->rows[row].start,
                                .len = scan->rows[row].size };
    const struct seal seal = { snapshot_origin(scan->snapshot), &canonical, scan->rows[row].leaf,
                               scan->rows[row].chain };
    const enum visit next = end_run(scan, error);
    return next == VISIT_NEXT ? scan->visit(&record, &seal, scan->context, error) : next;
}

static enum visit visit_stretch(struct sealed_scan *scan, GError **error)
{
    struct cursor holes = holes_of(scan);
    struct hole hole;
    enum visit next = VISIT_NEXT;
    for (size_t row = 0; row < scan->count && next == VISIT_NEXT; row++)
        next = take_hole(scan, &holes, &row, &hole) ? visit_hole(scan, &hole, error)
                                                    : visit_row(scan, row, error);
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

static enum visit scan_block(struct sealed_scan *scan, uint64_t number, struct block *block,
                             GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (hash_block(scan, number, block, &cause))
        return visit_stretch(scan, error);
    if (!snapshot_skip_block(scan->snapshot, number, &cause, error))
        return VISIT_FAIL;
    /* Neither the chain nor a pruned run carries across what was left out. */
    scan->reached = (struct frontier){ 0 };
    return end_run(scan, error);
}

static bool hash_tail(struct sealed_scan *scan, GError **error)
{
    const struct view *view = &scan->snapshot->view;
    scan->block = NULL;
    scan->count = batch_count(view->tail);
    return hash_stretch(scan, &view->head.sealed, &view->head.tail_salt_key, error) &&
           (frontier_equal(&scan->reached, &view->head.end) || fail_altered(scan, error));
}

static bool scan_blocks(struct snapshot *snapshot, const struct selection *selection,
                        const bool *candidates, sealed_visitor *visit, hole_visitor *on_hole,
                        void *context, GError **error)
{
    g_autoptr(GString) salt_digits = g_string_new(NULL);
    g_autoptr(GString) canonicals = g_string_new(NULL);
    g_autofree struct sealed_scan *scan = g_new0(struct sealed_scan, 1);
    scan->snapshot = snapshot;
    scan->selection = selection;
    scan->visit = visit;
    scan->visit_hole = on_hole;
    scan->context = context;
    scan->salt_digits = salt_digits;
    scan->canonicals = canonicals;

    const struct head *head = &snapshot->view.head;
    struct block *block = snapshot_borrow_block(snapshot);
    enum visit next = VISIT_NEXT;
    for (uint64_t number = 0; number < head->blocks && next == VISIT_NEXT; number++)
        if (candidates[number])
            next = scan_block(scan, number, block, error);
    if (next == VISIT_NEXT && selection->end > head->sealed.tree.size)
        next = hash_tail(scan, error) ? visit_stretch(scan, error) : VISIT_FAIL;
    if (next == VISIT_NEXT)
        next = end_run(scan, error);
    snapshot_return_block(snapshot, block);
    return next != VISIT_FAIL;
}

bool snapshot_scan_sealed(struct snapshot *snapshot, const struct selection *selection,
                          sealed_visitor *visit, void *context, GError **error)
{
    g_autofree bool *candidates = snapshot_candidates(snapshot, selection, error);
    return candidates && scan_blocks(snapshot, selection, candidates, visit, NULL, context, error);
}

bool snapshot_walk(struct snapshot *snapshot, uint64_t first, uint64_t end, sealed_visitor *visit,
                   hole_visitor *on_hole, void *context, GError **error)
{
    g_auto(Selection) range;
    selection_init(&range);
    range.first = first;
    range.end = end;
    const uint64_t blocks = snapshot->view.head.blocks;
    g_autofree bool *candidates = g_new0(bool, blocks + 1);
    for (uint64_t number = 0; number < blocks; number++) {
        const struct summary *summary = view_summary(&snapshot->view, number);
        candidates[number] = summary->first < end && summary->first + summary->count > first;
    }
    return scan_blocks(snapshot, &range, candidates, visit, on_hole, context, error);
}
