#include "exporters/revisions.h"

#include "query/attribution/reattribution.h"

/* Only what is or was an action is worth sending twice. */
static enum visit note_action(const struct event *before, struct event *now, void *changed,
                              GError **error G_GNUC_UNUSED)
{
    if (event_kind(now) == KIND_ACTION || event_kind(before) == KIND_ACTION)
        g_array_append_vals(changed, &(uint64_t){ event_index(now) }, 1);
    return VISIT_NEXT;
}

bool revisions_visit(struct snapshot *snapshot, struct history *history,
                     struct revision_scope scope, outgoing_visitor *visit, void *context,
                     GError **error)
{
    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(uint64_t));
    const struct reattribution_scope late = { .seen = scope.sent,
                                              .as_of = scope.as_of,
                                              .size = snapshot_size(snapshot) };
    if (!reattribution_scan(history, late, note_action, changed, error))
        return false;
    const struct listed_records revised = { snapshot, history, changed, snapshot_size(snapshot) };
    return listed_records_visit(&revised, visit, context, error);
}
