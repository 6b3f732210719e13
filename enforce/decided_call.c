#include "enforce/decided_call.h"

static struct event *repeat(struct gate *gate, const struct event *decided, struct bytes payload,
                            struct arena *arena)
{
    static const char *const attrs[] = { CONDITIONAL_ATTR, NAMED_AS_ATTR, TARGETS_ATTR,
                                         UNREADABLE_ATTR };
    gate_begin_event(gate, KIND_ACTION, COMPONENT_HARNESS);
    if (payload.size > 0)
        event_builder_set_payload(gate->builder, payload.at, payload.size);
    struct event *event = gate_finish_event(gate, arena);
    FOR_EACH_FIELD(id, decided->present & RECALLED_FIELDS & ~FIELD_BIT(FIELD_ATTRS))
        event_set(event, id, decided->values[id]);
    for (size_t i = 0; i < G_N_ELEMENTS(attrs); i++)
        event_append_attr(event, attrs[i], event_attr(decided, attrs[i]), arena);
    return event;
}

GPtrArray *decided_call_repeat(struct gate *gate, const char *request, const char *params,
                               struct bytes result, struct arena *arena)
{
    GPtrArray *events = g_ptr_array_new();
    gate->recorder->type->recall(gate->recorder, &gate->task, request, params, events, arena);
    for (guint i = 0; i < events->len; i++)
        events->pdata[i] =
            repeat(gate, events->pdata[i], i == 0 ? result : (struct bytes){ 0 }, arena);
    return events;
}
