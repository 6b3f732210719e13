#include "exporters/revisions.h"

#include "query/attribution/attribution.h"

enum {
    TRACES_MAX = 4096, /* in one pass */
    HASH_GAP = 4096,   /* revisions nearer than this may share a block, so they share a scan */
};

struct search {
    struct snapshot *snapshot;
    struct history *now, *before;
    revision_visitor *visit;
    void *context;
    struct clause *traces; /* the traces that have new records */
    uint64_t next;         /* the first new record whose trace is not yet among them */
    GArray *changed;       /* indexes, rising */
    guint sent;            /* how many of those have been visited */
};

static enum visit add_trace(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    if (!event_has(record, FIELD_TRACE_ID))
        return VISIT_NEXT;
    clause_add_text(search->traces, FIELD_TRACE_ID, event_text(record, FIELD_TRACE_ID));
    if (g_hash_table_size(search->traces->texts[FIELD_TRACE_ID]) < TRACES_MAX)
        return VISIT_NEXT;
    search->next = event_index(record) + 1;
    return VISIT_STOP;
}

static bool find_grown_traces(struct search *search, GError **error)
{
    g_auto(Selection) fresh;
    selection_init(&fresh);
    fresh.first = search->next;
    fresh.fields = FIELD_BIT(FIELD_TRACE_ID);
    search->next = snapshot_size(search->snapshot);
    return snapshot_scan(search->snapshot, &fresh, add_trace, search, error);
}

/* Only what is or was an action is worth sending twice. */
static enum visit compare(struct event *record, void *context, GError **error)
{
    struct search *search = context;
    struct event earlier = *record;
    if (!history_attribute(search->before, &earlier, error) ||
        !history_attribute(search->now, record, error))
        return VISIT_FAIL;
    if ((event_kind(record) == KIND_ACTION || event_kind(&earlier) == KIND_ACTION) &&
        !events_agree(record, &earlier, ATTRIBUTED_FIELDS))
        g_array_append_vals(search->changed, &(uint64_t){ event_index(record) }, 1);
    return VISIT_NEXT;
}

static bool find_changed(struct search *search, uint64_t sent, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.end = sent;
    selection.fields = attribution_inputs(ATTRIBUTED_FIELDS, TRACES_OF_SPANS);
    search->traces = selection_add_clause(&selection);
    struct clause *kinds = selection_add_clause(&selection);
    clause_add_choice(kinds, FIELD_KIND, KIND_ACTION);
    clause_add_choice(kinds, FIELD_KIND, KIND_SPAN_REQUEST);
    g_array_set_size(search->changed, 0);
    return find_grown_traces(search, error) &&
           (!search->traces->fields ||
            snapshot_scan(search->snapshot, &selection, compare, search, error));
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
    enum trace_use use = TRACES_UNUSED;
    if (!history_trace_use(history, &use, error))
        return false;
    if (use == TRACES_UNUSED || scope.sent == 0)
        return true;
    g_autoptr(RecordSource) past = record_source_as_of(history_source(history), scope.as_of);
    g_autoptr(History) before = history_new(past);
    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(uint64_t));
    struct search search = {
        snapshot, history, before, visit, context, .next = scope.as_of, .changed = changed
    };
    while (search.next < snapshot_size(snapshot))
        if (!find_changed(&search, scope.sent, error) || !visit_changed(&search, error))
            return false;
    return true;
}
