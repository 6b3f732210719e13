/* Scanning. Blocks are filtered ahead on spare cores; visitors run in order on the caller's thread,
 * with no transaction open. */
#include "store/store_internal.h"

#include "base/lookahead.h"
#include "base/unzeroed.h"
#include "store/block/block_filter.h"
#include "store/block/salt.h"

struct slot {
    struct block_filter filter;
    GError *error;
};

struct scan {
    struct snapshot *snapshot;
    const struct selection *selection;
    record_visitor *visit;
    void *context;
    const GArray *candidates;
    struct slot *slots;
    struct salts *salts; /* NULL unless they are wanted */
    GString *salt_digits;
};

static enum visit visit_row(struct scan *scan, size_t row, struct event *record, GError **error)
{
    if (scan->salts)
        salts_apply(scan->salts, row, scan->salt_digits, record);
    return scan->visit(record, scan->context, error);
}

static void filter_candidate(size_t job, size_t slot, void *context)
{
    const struct scan *scan = context;
    if (!block_filter_apply(&scan->slots[slot].filter, scan->snapshot, scan->selection,
                            g_array_index(scan->candidates, uint64_t, job),
                            &scan->slots[slot].error))
        scan->slots[slot].filter.count = 0;
}

static enum visit visit_block(struct scan *scan, uint64_t number, struct slot *slot, GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(&slot->error);
    if (cause)
        return snapshot_skip_block(scan->snapshot, number, &cause, error) ? VISIT_NEXT : VISIT_FAIL;
    const struct block_filter *filter = &slot->filter;
    if (filter->count > 0 && scan->salts)
        salts_derive(scan->salts, &filter->block->salt_key, filter->block->count);
    enum visit next = VISIT_NEXT;
    for (size_t i = 0; i < filter->count && next == VISIT_NEXT; i++) {
        struct event record UNZEROED;
        block_get(filter->block, filter->rows[i], scan->selection->fields, &record);
        if (scan->selection->group)
            *scan->selection->group =
                (struct row_group){ filter->merged[i].count,
                                    filter->block->start.tree.size + filter->merged[i].last_row };
        next = visit_row(scan, filter->rows[i], &record, error);
    }
    return next;
}

static enum visit visit_blocks(struct scan *scan, GError **error)
{
    const GArray *candidates = scan->candidates;
    g_autoptr(Lookahead) ahead = lookahead_new(candidates->len, filter_candidate, scan);
    enum visit next = VISIT_NEXT;
    for (guint job = 0; job < candidates->len && next == VISIT_NEXT; job++)
        next = visit_block(scan, g_array_index(candidates, uint64_t, job),
                           &scan->slots[lookahead_next(ahead)], error);
    return next;
}

static enum visit scan_blocks(struct scan *scan, GError **error)
{
    const size_t count = lookahead_slots(scan->candidates->len);
    g_autofree struct slot *slots = scan->slots = g_new(struct slot, count);
    for (size_t i = 0; i < count; i++) {
        slots[i].filter.block = snapshot_borrow_block(scan->snapshot);
        slots[i].error = NULL;
    }
    const enum visit next = visit_blocks(scan, error);
    for (size_t i = count; i-- > 0;) {
        snapshot_return_block(scan->snapshot, slots[i].filter.block);
        g_clear_error(&slots[i].error);
    }
    return next;
}

static enum visit scan_tail(struct scan *scan, GError **error)
{
    const struct view *view = &scan->snapshot->view;
    const uint64_t first = view->head.sealed.tree.size;
    const uint64_t end = MIN(view->head.end.tree.size, scan->selection->end);
    if (scan->salts)
        salts_derive(scan->salts, &view->head.tail_salt_key, batch_count(view->tail));
    enum visit next = VISIT_NEXT;
    for (uint64_t index = MAX(first, scan->selection->first); index < end && next == VISIT_NEXT;
         index++) {
        struct event record UNZEROED;
        batch_get(view->tail, index - first, &record);
        event_set_number(&record, FIELD_INDEX, (int64_t)index);
        if (!selection_matches(scan->selection, &record))
            continue;
        /* Give no more fields than a block would, so that no result depends on whether a record is
         * still in the tail. */
        record.present &= scan->selection->fields | FIELD_BIT(FIELD_INDEX);
        if (scan->selection->group)
            *scan->selection->group = (struct row_group){ 1, index };
        next = visit_row(scan, index - first, &record, error);
    }
    return next;
}

bool snapshot_scan(struct snapshot *snapshot, const struct selection *selection,
                   record_visitor *visit, void *context, GError **error)
{
    g_autoptr(GArray) candidates = snapshot_candidates(snapshot, selection, error);
    if (!candidates)
        return false;
    g_autoptr(GString) salt_digits = g_string_new(NULL);
    g_autofree struct salts *salts =
        selection->fields & FIELD_BIT(FIELD_SALT) ? g_new(struct salts, 1) : NULL;
    struct scan scan = {
        snapshot, selection, visit, context, candidates, NULL, salts, salt_digits
    };
    enum visit next = scan_blocks(&scan, error);
    if (next == VISIT_NEXT)
        next = scan_tail(&scan, error);
    return next != VISIT_FAIL;
}

bool snapshot_scanner(void *snapshot, const struct selection *selection, record_visitor *visit,
                      void *context, GError **error)
{
    return snapshot_scan(snapshot, selection, visit, context, error);
}
