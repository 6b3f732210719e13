#include "exporters/revisions.h"

#include "base/order.h"
#include "query/attribution/reattribution.h"

enum {
    HASH_GAP = 4096 /* revisions nearer than this may share a block, so they share a scan */
};

struct search {
    struct snapshot *snapshot;
    struct history *now;
    revision_visitor *visit;
    void *context;
    GArray *changed; /* indexes */
    guint sent;      /* how many of those have been visited */
};

/* Only what is or was an action is worth sending twice. */
static enum visit note_action(const struct event *before, struct event *now, void *changed,
                              GError **error G_GNUC_UNUSED)
{
    if (event_kind(now) == KIND_ACTION || event_kind(before) == KIND_ACTION)
        g_array_append_vals(changed, &(uint64_t){ event_index(now) }, 1);
    return VISIT_NEXT;
}

static int by_index(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t changed_at(const struct search *search, guint position)
{
    return g_array_index(search->changed, uint64_t, position);
}

static enum visit visit_if_changed(struct event *record, const struct record_hashes *hashes,
                                   void *context, GError **error)
{
    struct search *search = context;
    while (changed_at(search, search->sent) < event_index(record))
        search->sent++;
    if (changed_at(search, search->sent) != event_index(record))
        return VISIT_NEXT;
    struct event attributed = *record;
    const struct outgoing revised = { record, &attributed, hashes,
                                      snapshot_size(search->snapshot) };
    return history_attribute(search->now, &attributed, error) &&
                   search->visit(&revised, search->context, error)
               ? VISIT_NEXT
               : VISIT_FAIL;
}

static bool visit_changed(struct search *search, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    for (guint first = 0, end = 1; first < search->changed->len; first = end++) {
        while (end < search->changed->len &&
               changed_at(search, end) - changed_at(search, end - 1) < HASH_GAP)
            end++;
        selection.first = changed_at(search, first);
        selection.end = changed_at(search, end - 1) + 1;
        search->sent = first;
        if (!snapshot_scan_hashed(search->snapshot, &selection, visit_if_changed, search, error))
            return false;
    }
    return true;
}

bool revisions_visit(struct snapshot *snapshot, struct history *history,
                     struct revision_scope scope, revision_visitor *visit, void *context,
                     GError **error)
{
    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(uint64_t));
    const struct reattribution_scope late = { .seen = scope.sent,
                                              .as_of = scope.as_of,
                                              .size = snapshot_size(snapshot) };
    if (!reattribution_scan(history, late, note_action, changed, error))
        return false;
    g_array_sort(changed, by_index);
    struct search search = { snapshot, history, visit, context, .changed = changed };
    return visit_changed(&search, error);
}
