/* Scanning with hashes. Blocks are hashed ahead on spare cores, and each is visited only once it is
 * known to start where the one before it ended. */
#include "store/store_internal.h"

#include "base/lookahead.h"
#include "base/unzeroed.h"
#include "store/block/hashed_block.h"

#include <inttypes.h>

struct hashed_scan {
    struct snapshot *snapshot;
    const struct selection *selection;
    const GArray *candidates;
    hashed_visitor *visit;
    tombstone_visitor *visit_tombstone; /* or NULL */
    void *context;
    struct tree_at_size tree_at_size;
    field_set unwanted;      /* fields to leave out; if any, the canonical form is left out too */
    struct tombstone run;    /* a pruned run, held back since the next block may extend it */
    struct frontier reached; /* after the last block that was visited */
    struct slot {
        struct hashed_block *hashed;
        GError *error;
    } slots[LOOKAHEAD_SLOTS_MAX];
};

static enum visit flush_pruned_run(struct hashed_scan *scan, GError **error)
{
    const enum visit next =
        scan->run.count > 0 ? scan->visit_tombstone(&scan->run, scan->context, error) : VISIT_NEXT;
    scan->run.count = 0;
    return next;
}

static enum visit visit_tombstone(struct hashed_scan *scan, const struct tombstone *tombstone,
                                  GError **error)
{
    if (!scan->visit_tombstone || tombstone->first >= scan->selection->end ||
        tombstone->first + tombstone->count <= scan->selection->first)
        return VISIT_NEXT;
    if (tombstone->type == TOMBSTONE_ERASED) {
        const enum visit next = flush_pruned_run(scan, error);
        return next == VISIT_NEXT ? scan->visit_tombstone(tombstone, scan->context, error) : next;
    }
    if (scan->run.count > 0)
        tombstone_join(&scan->run, tombstone);
    else
        scan->run = *tombstone;
    return VISIT_NEXT;
}

static enum visit visit_row(struct hashed_scan *scan, struct hashed_block *hashed, size_t row,
                            GError **error)
{
    struct event record UNZEROED;
    hashed_block_get(hashed, row, ALL_FIELDS & ~scan->unwanted, &record);
    if (!selection_matches(scan->selection, &record))
        return VISIT_NEXT;
    const struct hashed_row *entry = &hashed->rows[row];
    const GString canonical = { .str = hashed->canonicals->str + entry->start, .len = entry->size };
    const struct record_hashes hashes = { snapshot_origin(scan->snapshot),
                                          scan->unwanted ? NULL : &canonical, entry->leaf,
                                          entry->chain };
    const enum visit next = flush_pruned_run(scan, error);
    return next == VISIT_NEXT ? scan->visit(&record, &hashes, scan->context, error) : next;
}

static enum visit visit_hashed_block(struct hashed_scan *scan, struct hashed_block *hashed,
                                     GError **error)
{
    scan->reached = hashed->end;
    if (hashed->tree_at_size.passed)
        scan->tree_at_size = hashed->tree_at_size;
    struct cursor tombstones = hashed_block_tombstones(hashed);
    struct tombstone tombstone;
    enum visit next = VISIT_NEXT;
    for (size_t row = 0; row < hashed->count && next == VISIT_NEXT; row++)
        next = hashed_block_take_tombstone(hashed, &tombstones, &row, &tombstone)
                   ? visit_tombstone(scan, &tombstone, error)
                   : visit_row(scan, hashed, row, error);
    return next;
}

/* Checks that a block starts where the previous one ended. After skipping blocks there is nothing
 * to compare with. */
static bool check_link(const struct hashed_scan *scan, const struct frontier *start, GError **error)
{
    return scan->reached.tree.size != start->tree.size || frontier_equal(&scan->reached, start) ||
           fail(error, ERROR_DAMAGED, "the chain is broken before record %" PRIu64,
                start->tree.size);
}

static void hash_candidate(size_t job, size_t slot, void *context)
{
    struct hashed_scan *scan = context;
    struct hashed_block *hashed = scan->slots[slot].hashed;
    if (!hashed_block_load(hashed, g_array_index(scan->candidates, uint64_t, job),
                           &scan->slots[slot].error))
        hashed->count = 0;
}

static enum visit visit_block(struct hashed_scan *scan, uint64_t number, struct slot *slot,
                              GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(&slot->error);
    if (!cause && check_link(scan, &slot->hashed->start, &cause))
        return visit_hashed_block(scan, slot->hashed, error);
    if (!snapshot_skip_block(scan->snapshot, number, &cause, error))
        return VISIT_FAIL;
    /* Neither the chain nor a pruned run carries across what was left out. */
    scan->reached = (struct frontier){ 0 };
    return flush_pruned_run(scan, error);
}

static enum visit visit_blocks(struct hashed_scan *scan, GError **error)
{
    const GArray *candidates = scan->candidates;
    g_autoptr(Lookahead) ahead = lookahead_new(candidates->len, hash_candidate, scan);
    enum visit next = VISIT_NEXT;
    for (guint job = 0; job < candidates->len && next == VISIT_NEXT; job++)
        next = visit_block(scan, g_array_index(candidates, uint64_t, job),
                           &scan->slots[lookahead_next(ahead)], error);
    return next;
}

static enum visit visit_tail(struct hashed_scan *scan, GError **error)
{
    struct hashed_block *hashed = scan->slots[0].hashed;
    if (!check_link(scan, &scan->snapshot->view.head.sealed, error) ||
        !hashed_block_load_tail(hashed, error))
        return VISIT_FAIL;
    return visit_hashed_block(scan, hashed, error);
}

static bool run_scan(struct hashed_scan *scan, GError **error)
{
    const size_t slots = lookahead_slots(scan->candidates->len);
    for (size_t i = 0; i < slots; i++)
        scan->slots[i].hashed =
            hashed_block_new(scan->snapshot, scan->tree_at_size.size, !scan->unwanted);
    enum visit next = visit_blocks(scan, error);
    if (next == VISIT_NEXT && scan->selection->end > scan->snapshot->view.head.sealed.tree.size)
        next = visit_tail(scan, error);
    if (next == VISIT_NEXT)
        next = flush_pruned_run(scan, error);
    for (size_t i = 0; i < slots; i++) {
        hashed_block_free(scan->slots[i].hashed, scan->snapshot);
        g_clear_error(&scan->slots[i].error);
    }
    return next != VISIT_FAIL;
}

bool snapshot_scan_hashed(struct snapshot *snapshot, const struct selection *selection,
                          hashed_visitor *visit, void *context, GError **error)
{
    g_autoptr(GArray) candidates = snapshot_candidates(snapshot, selection, error);
    struct hashed_scan scan = { snapshot, selection, candidates, visit, .context = context };
    return candidates && run_scan(&scan, error);
}

/* From the summaries it trusts only where each block starts, which the block must confirm. */
static bool walk(struct hashed_scan *scan, uint64_t first, uint64_t end, GError **error)
{
    g_auto(Selection) range;
    selection_init(&range);
    range.first = first;
    range.end = end;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t number = 0; number < scan->snapshot->view.head.blocks; number++) {
        const struct summary *summary = view_summary(&scan->snapshot->view, number);
        if (summary->first < end && summary->first + summary->count > first)
            g_array_append_val(candidates, number);
    }
    scan->selection = &range;
    scan->candidates = candidates;
    const bool walked = run_scan(scan, error);
    scan->selection = NULL;
    return walked;
}

bool snapshot_walk(struct snapshot *snapshot, uint64_t first, uint64_t end, hashed_visitor *visit,
                   tombstone_visitor *on_tombstone, void *context, GError **error)
{
    struct hashed_scan scan = { snapshot, .visit = visit, on_tombstone, context };
    return walk(&scan, first, end, error);
}

bool snapshot_walk_whole(struct snapshot *snapshot, field_set wanted,
                         struct tree_at_size *tree_at_size, hashed_visitor *visit,
                         tombstone_visitor *on_tombstone, void *context, struct tree *tree,
                         GError **error)
{
    struct hashed_scan scan = { snapshot, .visit = visit, on_tombstone,
                                context,  *tree_at_size,  ALL_FIELDS & ~wanted };
    if (!walk(&scan, 0, UINT64_MAX, error))
        return false;
    *tree_at_size = scan.tree_at_size;
    *tree = scan.reached.tree;
    return true;
}
