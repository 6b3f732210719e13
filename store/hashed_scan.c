/* Scanning with hashes. Blocks are hashed ahead on spare cores, and each is visited only once it is
 * known to start where the one before it ended. */
#include "store/store_internal.h"

#include "base/lookahead.h"
#include "base/unzeroed.h"
#include "store/block/hashed_block.h"

#include <inttypes.h>

struct sealed_scan {
    struct snapshot *snapshot;
    const struct selection *selection;
    const GArray *candidates;
    sealed_visitor *visit;
    hole_visitor *visit_hole; /* or NULL */
    void *context;
    struct milestone milestone;
    field_set unwanted;      /* if any are, the canonical form is too */
    struct hole run;         /* pruned, and not yet visited since the next block may lengthen it */
    struct frontier reached; /* after the last stretch that was visited */
    struct slot {
        struct stretch *stretch;
        GError *error;
    } slots[LOOKAHEAD_SLOTS_MAX];
};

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

static enum visit visit_row(struct sealed_scan *scan, struct stretch *stretch, size_t row,
                            GError **error)
{
    struct event record UNZEROED;
    stretch_get(stretch, row, ALL_FIELDS & ~scan->unwanted, &record);
    if (!selection_matches(scan->selection, &record))
        return VISIT_NEXT;
    const struct stretch_row *hashed = &stretch->rows[row];
    const GString canonical = { .str = stretch->canonicals->str + hashed->start,
                                .len = hashed->size };
    const struct seal seal = { snapshot_origin(scan->snapshot), scan->unwanted ? NULL : &canonical,
                               hashed->leaf, hashed->chain };
    const enum visit next = end_run(scan, error);
    return next == VISIT_NEXT ? scan->visit(&record, &seal, scan->context, error) : next;
}

static enum visit visit_stretch(struct sealed_scan *scan, struct stretch *stretch, GError **error)
{
    scan->reached = stretch->end;
    if (stretch->milestone.passed)
        scan->milestone = stretch->milestone;
    struct cursor holes = stretch_holes(stretch);
    struct hole hole;
    enum visit next = VISIT_NEXT;
    for (size_t row = 0; row < stretch->count && next == VISIT_NEXT; row++)
        next = stretch_take_hole(stretch, &holes, &row, &hole)
                   ? visit_hole(scan, &hole, error)
                   : visit_row(scan, stretch, row, error);
    return next;
}

/* A scan that has passed over blocks has nothing to compare with. */
static bool check_link(const struct sealed_scan *scan, const struct frontier *start, GError **error)
{
    return scan->reached.tree.size != start->tree.size || frontier_equal(&scan->reached, start) ||
           fail(error, ERROR_DAMAGED, "the chain is broken before record %" PRIu64,
                start->tree.size);
}

static void hash_candidate(size_t job, size_t slot, void *context)
{
    struct sealed_scan *scan = context;
    struct stretch *stretch = scan->slots[slot].stretch;
    if (!stretch_hash_block(stretch, g_array_index(scan->candidates, uint64_t, job),
                            &scan->slots[slot].error))
        stretch->count = 0;
}

static enum visit visit_block(struct sealed_scan *scan, uint64_t number, struct slot *slot,
                              GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(&slot->error);
    if (!cause && check_link(scan, &slot->stretch->start, &cause))
        return visit_stretch(scan, slot->stretch, error);
    if (!snapshot_skip_block(scan->snapshot, number, &cause, error))
        return VISIT_FAIL;
    /* Neither the chain nor a pruned run carries across what was left out. */
    scan->reached = (struct frontier){ 0 };
    return end_run(scan, error);
}

static enum visit visit_blocks(struct sealed_scan *scan, GError **error)
{
    const GArray *candidates = scan->candidates;
    g_autoptr(Lookahead) ahead = lookahead_new(candidates->len, hash_candidate, scan);
    enum visit next = VISIT_NEXT;
    for (guint job = 0; job < candidates->len && next == VISIT_NEXT; job++)
        next = visit_block(scan, g_array_index(candidates, uint64_t, job),
                           &scan->slots[lookahead_next(ahead)], error);
    return next;
}

static enum visit visit_tail(struct sealed_scan *scan, GError **error)
{
    struct stretch *stretch = scan->slots[0].stretch;
    if (!check_link(scan, &scan->snapshot->view.head.sealed, error) ||
        !stretch_hash_tail(stretch, error))
        return VISIT_FAIL;
    return visit_stretch(scan, stretch, error);
}

static bool run_scan(struct sealed_scan *scan, GError **error)
{
    const size_t slots = lookahead_slots(scan->candidates->len);
    for (size_t i = 0; i < slots; i++)
        scan->slots[i].stretch = stretch_new(scan->snapshot, scan->milestone.size, !scan->unwanted);
    enum visit next = visit_blocks(scan, error);
    if (next == VISIT_NEXT && scan->selection->end > scan->snapshot->view.head.sealed.tree.size)
        next = visit_tail(scan, error);
    if (next == VISIT_NEXT)
        next = end_run(scan, error);
    for (size_t i = 0; i < slots; i++) {
        stretch_free(scan->slots[i].stretch, scan->snapshot);
        g_clear_error(&scan->slots[i].error);
    }
    return next != VISIT_FAIL;
}

bool snapshot_scan_sealed(struct snapshot *snapshot, const struct selection *selection,
                          sealed_visitor *visit, void *context, GError **error)
{
    g_autoptr(GArray) candidates = snapshot_candidates(snapshot, selection, error);
    struct sealed_scan scan = { snapshot, selection, candidates, visit, .context = context };
    return candidates && run_scan(&scan, error);
}

/* Of the summaries, it trusts only where each block starts, which the block must confirm. */
static bool walk(struct sealed_scan *scan, uint64_t first, uint64_t end, GError **error)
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

bool snapshot_walk(struct snapshot *snapshot, uint64_t first, uint64_t end, sealed_visitor *visit,
                   hole_visitor *on_hole, void *context, GError **error)
{
    struct sealed_scan scan = { snapshot, .visit = visit, on_hole, context };
    return walk(&scan, first, end, error);
}

bool snapshot_walk_whole(struct snapshot *snapshot, field_set wanted, struct milestone *milestone,
                         sealed_visitor *visit, hole_visitor *on_hole, void *context,
                         struct tree *tree, GError **error)
{
    struct sealed_scan scan = { snapshot, .visit = visit, on_hole,
                                context,  *milestone,     ALL_FIELDS & ~wanted };
    if (!walk(&scan, 0, UINT64_MAX, error))
        return false;
    *milestone = scan.milestone;
    *tree = scan.reached.tree;
    return true;
}
