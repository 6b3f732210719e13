#include "enforce/decided_call.h"

enum {
    SEARCHED_RECORDS = 8192
};

#define REPEATED_FIELDS                                                                     \
    (SHELL_PART_FIELDS | FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_CLASSIFICATION) | \
     FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_PARAMS) |        \
     FIELD_BIT(FIELD_REQUEST))

struct search {
    struct judged_call *judged;
    GPtrArray *events;
    uint64_t next; /* the index at which that decision would go on */
};

static struct event *repeat(struct judged_call *judged, const struct event *record)
{
    static const char *const attrs[] = { CONDITIONAL_ATTR, NAMED_AS_ATTR, TARGETS_ATTR,
                                         UNREADABLE_ATTR };
    const struct event *kept = event_copy(record, &judged->arena);
    gate_begin_event(judged->gate, KIND_ACTION, COMPONENT_HARNESS);
    struct event *event = gate_finish_event(judged->gate, &judged->arena);
    FOR_EACH_FIELD(id, kept->present & REPEATED_FIELDS)
        event_set(event, id, kept->values[id]);
    for (size_t i = 0; i < G_N_ELEMENTS(attrs); i++)
        event_append_attr(event, attrs[i], event_attr(kept, attrs[i]), &judged->arena);
    return event;
}

/* A decision's events are consecutive, and its first has the size of the arguments. */
static enum visit keep_if_decided(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    if (event_has(record, FIELD_BYTES_OUT))
        g_ptr_array_set_size(search->events, 0);
    else if (event_index(record) != search->next || event_has(record, FIELD_BYTES_IN))
        return VISIT_NEXT;
    g_ptr_array_add(search->events, repeat(search->judged, record));
    search->next = event_index(record) + 1;
    return VISIT_NEXT;
}

GPtrArray *decided_call_repeat(struct judged_call *judged, const char *request)
{
    struct search search = { judged, g_ptr_array_new(), UINT64_MAX };
    g_autoptr(Snapshot) snapshot = snapshot_new(recorder_store(judged->gate->recorder), NULL);
    if (!snapshot)
        return search.events;
    g_auto(Selection) recent;
    selection_init(&recent);
    recent.first = snapshot_size(snapshot) - MIN(snapshot_size(snapshot), SEARCHED_RECORDS);
    recent.fields = REPEATED_FIELDS | FIELD_BIT(FIELD_ATTRS) | FIELD_BIT(FIELD_BYTES_OUT) |
                    FIELD_BIT(FIELD_BYTES_IN);
    clause_add_text(selection_add_clause(&recent), FIELD_TASK, judged->gate->task_id);
    clause_add_text(selection_add_clause(&recent), FIELD_REQUEST, request);
    clause_add_text(selection_add_clause(&recent), FIELD_PARAMS, judged->params);
    clause_add_choice(selection_add_clause(&recent), FIELD_KIND, KIND_ACTION);
    clause_add_choice(selection_add_clause(&recent), FIELD_COMPONENT, COMPONENT_HARNESS);
    if (!snapshot_scan(snapshot, &recent, keep_if_decided, &search, NULL))
        g_ptr_array_set_size(search.events, 0);
    return search.events;
}
