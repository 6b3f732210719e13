/* Scanning: pick a block's rows from the few columns that the selection names, and decode the rest
 * only if a row is left. Visitors run with no transaction open. */
#include "store/internal.h"

#include "store/salt.h"

struct scan {
    struct snapshot *snapshot;
    const struct selection *selection;
    record_visitor *visit;
    void *context;
    struct block *block;
    uint16_t rows[BLOCK_RECORDS]; /* those still selected */
    size_t row_count;
    struct salts salts;
    GString *salt_digits;
};

static void keep_indexes(struct scan *scan, const struct summary *summary)
{
    const uint64_t first = MAX(summary->first, scan->selection->first);
    const uint64_t end = MIN(summary->first + summary->count, scan->selection->end);
    scan->row_count = 0;
    for (uint64_t index = first; index < end; index++) {
        scan->rows[scan->row_count] = (uint16_t)(index - summary->first);
        scan->row_count += !scan->block->missing[index - summary->first];
    }
}

static void keep_rows(struct scan *scan, const bool *accepted)
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->row_count; i++) {
        scan->rows[kept] = scan->rows[i];
        kept += accepted[scan->rows[i]];
    }
    scan->row_count = kept;
}

static bool keep_period(struct scan *scan, const struct summary *summary, GError **error)
{
    const struct selection *selection = scan->selection;
    if (!snapshot_is_wary(scan->snapshot) && summary->earliest >= selection->since &&
        summary->latest < selection->until)
        return true;
    if (!block_load(scan->block, FIELD_BIT(FIELD_TIME), error))
        return false;
    bool accepted[BLOCK_RECORDS] = { false };
    for (size_t row = 0; row < summary->count; row++) {
        struct event record;
        block_get(scan->block, row, FIELD_BIT(FIELD_TIME), &record);
        const int64_t time = event_time(&record);
        accepted[row] = time >= selection->since && time < selection->until;
    }
    keep_rows(scan, accepted);
    return true;
}

static bool keep_clause(struct scan *scan, const struct clause *clause, GError **error)
{
    const struct block *block = scan->block;
    if (!block_load(scan->block, clause->fields, error))
        return false;
    bool accepted[BLOCK_RECORDS] = { false };
    FOR_EACH_FIELD(id, clause->fields & block->loaded) {
        const struct column *column = block->columns[id];
        bool by_code[BLOCK_RECORDS + 1] = { false };
        for (size_t code = 1; code <= column->last_code; code++)
            by_code[code] = clause_accepts(clause, id, column->values[code]);
        for (size_t row = 0; row < block->count; row++)
            accepted[row] |= by_code[column->codes[row]];
    }
    keep_rows(scan, accepted);
    return true;
}

static bool select_rows(struct scan *scan, uint64_t number, GError **error)
{
    const struct view *view = &scan->snapshot->view;
    const GPtrArray *clauses = scan->selection->clauses;
    g_autoptr(Txn) txn = db_begin(scan->snapshot->store->db, DB_READ, error);
    if (!txn || !snapshot_open_block(scan->snapshot, txn, number, scan->block, error))
        return false;
    keep_indexes(scan, view_summary(view, number));
    if (!keep_period(scan, view_summary(view, number), error))
        return false;
    for (guint i = 0; i < clauses->len && scan->row_count > 0; i++)
        if (!keep_clause(scan, clauses->pdata[i], error))
            return false;
    return scan->row_count == 0 || block_load(scan->block, scan->selection->fields, error);
}

static bool wants_salt(const struct scan *scan)
{
    return (scan->selection->fields & FIELD_BIT(FIELD_SALT)) != 0;
}

static enum visit visit_row(struct scan *scan, size_t row, struct event *record, GError **error)
{
    if (wants_salt(scan))
        salts_apply(&scan->salts, row, scan->salt_digits, record);
    return scan->visit(record, scan->context, error);
}

static enum visit scan_block(struct scan *scan, uint64_t number, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!select_rows(scan, number, &cause))
        return snapshot_skip_block(scan->snapshot, number, &cause, error) ? VISIT_NEXT : VISIT_FAIL;
    if (scan->row_count > 0 && wants_salt(scan))
        salts_derive(&scan->salts, &scan->block->salt_key, scan->block->count);
    enum visit next = VISIT_NEXT;
    for (size_t i = 0; i < scan->row_count && next == VISIT_NEXT; i++) {
        struct event record;
        block_get(scan->block, scan->rows[i], scan->selection->fields, &record);
        next = visit_row(scan, scan->rows[i], &record, error);
    }
    return next;
}

static enum visit scan_tail(struct scan *scan, GError **error)
{
    const struct view *view = &scan->snapshot->view;
    const uint64_t first = view->head.sealed.tree.size;
    const uint64_t end = MIN(view->head.end.tree.size, scan->selection->end);
    if (wants_salt(scan))
        salts_derive(&scan->salts, &view->head.tail_salt_key, batch_count(view->tail));
    enum visit next = VISIT_NEXT;
    for (uint64_t index = MAX(first, scan->selection->first); index < end && next == VISIT_NEXT;
         index++) {
        struct event record;
        batch_get(view->tail, index - first, &record);
        event_set_number(&record, FIELD_INDEX, (int64_t)index);
        if (!selection_matches(scan->selection, &record))
            continue;
        /* No more than a block would give, so that an answer never depends on what is sealed. */
        record.present &= scan->selection->fields | FIELD_BIT(FIELD_INDEX);
        next = visit_row(scan, index - first, &record, error);
    }
    return next;
}

bool snapshot_scan(struct snapshot *snapshot, const struct selection *selection,
                   record_visitor *visit, void *context, GError **error)
{
    g_autofree bool *candidates = snapshot_candidates(snapshot, selection, error);
    if (!candidates)
        return false;
    g_autoptr(GString) salt_digits = g_string_new(NULL);
    g_autofree struct scan *scan = g_new0(struct scan, 1);
    scan->snapshot = snapshot;
    scan->selection = selection;
    scan->visit = visit;
    scan->context = context;
    scan->salt_digits = salt_digits;
    scan->block = snapshot_borrow_block(snapshot);

    enum visit next = VISIT_NEXT;
    for (uint64_t number = 0; number < snapshot->view.head.blocks && next == VISIT_NEXT; number++)
        if (candidates[number])
            next = scan_block(scan, number, error);
    if (next == VISIT_NEXT)
        next = scan_tail(scan, error);
    snapshot_return_block(snapshot, scan->block);
    return next != VISIT_FAIL;
}
