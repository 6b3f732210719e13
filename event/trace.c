/* Collects a trace's records in bounded memory, and the inherited fields on which all of them
 * agree. */
#include "event/spelling.h"
#include "event/trace_internal.h"

enum {
    /* Ancestor spans end, and so arrive, last. This many of them may exceed the limits. */
    LATE_SPANS_MAX = 1024
};

const enum field_id trace_name_fields[NAME_COUNT] = {
    [NAME_TASK] = FIELD_TASK,     [NAME_PRINCIPAL] = FIELD_PRINCIPAL, [NAME_ACTOR] = FIELD_ACTOR,
    [NAME_TENANT] = FIELD_TENANT, [NAME_TEMPLATE] = FIELD_TEMPLATE,
};

void consensus_add(struct consensus *consensus, const char *text)
{
    if (!consensus->text)
        consensus->text = text;
    else if (text && text != consensus->text && strcmp(text, consensus->text) != 0)
        consensus->is_disputed = true;
}

struct trace *trace_new(const char *id, struct arena *arena, struct arena *scratch)
{
    struct trace *trace = arena_new(arena, struct trace, 1);
    *trace = (struct trace){ .arena = arena,
                             .scratch = scratch,
                             .id = arena_strdup(arena, id),
                             .last = &trace->first,
                             .first_left_out = UINT64_MAX };
    return trace;
}

const char *trace_id(const struct trace *trace)
{
    return trace->id;
}

uint64_t trace_first_left_out(const struct trace *trace)
{
    return trace->first_left_out;
}

static void *allocate(struct trace *trace, size_t size)
{
    trace->bytes += size;
    return memset(arena_alloc(trace->arena, size), 0, size);
}

static const char *keep(struct trace *trace, const char *text)
{
    trace->bytes += text ? strlen(text) + 1 : 0;
    return arena_strdup(trace->arena, text);
}

static void add_to_agreement(struct trace *trace, struct agreement *agreement,
                             const char *const names[NAME_COUNT])
{
    for (enum trace_name name = 0; name < NAME_COUNT; name++) {
        struct consensus *consensus = &agreement->names[name];
        consensus_add(consensus, consensus->text ? names[name] : keep(trace, names[name]));
    }
}

static size_t tenant_position(const struct trace *trace, const char *tenant)
{
    size_t at = 0;
    while (at < TRACE_TENANTS_MAX && trace->by_tenant[at] &&
           strcmp(trace->by_tenant[at]->names[NAME_TENANT].text, tenant) != 0)
        at++;
    return at;
}

const struct agreement *trace_agreement(const struct trace *trace, const char *tenant)
{
    const struct consensus named = trace->agreed.names[NAME_TENANT];
    if (!named.is_disputed && (!tenant || !named.text || strcmp(tenant, named.text) == 0))
        return &trace->agreed;
    const size_t at = tenant ? tenant_position(trace, tenant) : TRACE_TENANTS_MAX;
    return at < TRACE_TENANTS_MAX ? trace->by_tenant[at] : NULL;
}

static void note_names(struct trace *trace, const char *const names[NAME_COUNT])
{
    add_to_agreement(trace, &trace->agreed, names);
    const char *tenant = names[NAME_TENANT];
    const size_t at = tenant ? tenant_position(trace, tenant) : TRACE_TENANTS_MAX;
    if (at == TRACE_TENANTS_MAX)
        return;
    if (!trace->by_tenant[at])
        trace->by_tenant[at] = allocate(trace, sizeof(struct agreement));
    add_to_agreement(trace, trace->by_tenant[at], names);
}

/* Without a call id, a tool span's `request` is the id of the client's span. */
static void keep_call(struct trace *trace, struct trace_record *kept, const struct event *record)
{
    const uint64_t request = text_key_of(record, FIELD_REQUEST);
    kept->has_call_id = request != 0 && request != kept->span && request != kept->parent;
    kept->operation = keep(trace, event_text(record, FIELD_OPERATION));
    kept->request = keep(trace, event_text(record, FIELD_REQUEST));
    kept->recipient = keep(trace, event_text(record, FIELD_RECIPIENT));
    kept->span_id = keep(trace, event_text(record, FIELD_SPAN_ID));
    kept->is_declared = event_number(record, FIELD_EFFECT_SOURCE) == EFFECT_SOURCE_TOOLS;
    kept->is_decided = event_has(record, FIELD_DECISION);
}

static void keep_record(struct trace *trace, const struct event *record,
                        const char *const names[NAME_COUNT])
{
    struct trace_record *kept = allocate(trace, sizeof *kept);
    kept->index = event_index(record);
    kept->span = text_key_of(record, FIELD_SPAN_ID);
    kept->parent = text_key_of(record, FIELD_PARENT_SPAN_ID);
    kept->source = text_key_of(record, FIELD_SOURCE);
    kept->sender = text_key_of(record, FIELD_SENDER);
    kept->resource = resource_key_of(record);
    kept->kind = event_kind(record);
    kept->component = event_component(record);
    kept->effect = (enum effect)event_number(record, FIELD_EFFECT);
    const char *resource = event_text(record, FIELD_RESOURCE);
    kept->is_query =
        kept->kind == KIND_SPAN_REQUEST && resource && !g_str_has_prefix(resource, "http");
    kept->is_span = event_is_span(record) && kept->span && record_can_attribute(kept->component);
    for (enum trace_name name = 0; name < NAME_COUNT; name++) {
        const char *first = trace->agreed.names[name].text;
        kept->names[name] = g_strcmp0(names[name], first) == 0 ? first : keep(trace, names[name]);
    }
    if (record_is_tool(kept))
        keep_call(trace, kept, record);
    trace->has_several_senders |= trace->first && trace->first->sender != kept->sender;
    *trace->last = kept;
    trace->last = &kept->next;
    trace->count++;
}

static void note_parents(struct trace *trace)
{
    trace->parents = key_map_new(trace->arena, trace->count + LATE_SPANS_MAX);
    for (struct trace_record *record = trace->first; record; record = record->next)
        if (record->parent)
            key_map_add(&trace->parents, record->parent, record);
}

static bool is_ancestor(const struct trace *trace, const struct event *record)
{
    return event_kind(record) == KIND_SPAN_AGENT ||
           key_map_get(&trace->parents, text_key_of(record, FIELD_SPAN_ID));
}

static bool admit_record(struct trace *trace, const struct event *record)
{
    if (!event_is_span(record))
        return trace->events++ < TRACE_EVENTS_MAX && trace->bytes < TRACE_BYTES_MAX;
    if (trace->spans++ < TRACE_SPANS_MAX && trace->bytes < TRACE_BYTES_MAX)
        return true;
    if (!trace->parents.slots)
        note_parents(trace);
    if (trace->late_spans == LATE_SPANS_MAX || !is_ancestor(trace, record))
        return false;
    trace->late_spans++;
    if (event_has(record, FIELD_PARENT_SPAN_ID))
        key_map_add(&trace->parents, text_key_of(record, FIELD_PARENT_SPAN_ID), trace);
    return true;
}

static void note_run(struct trace *trace, const struct event *record)
{
    const enum kind kind = event_kind(record);
    if (kind != KIND_ACTION && kind != KIND_SPAN_AGENT)
        return;
    trace->has_calls |=
        event_component(record) == COMPONENT_HARNESS && event_has(record, FIELD_SPAN_ID);
    trace->ties_records |= event_has_trace_position(record) || !event_has(record, FIELD_REQUEST);
}

size_t trace_add(struct trace *trace, const struct event *record)
{
    const size_t before = trace->bytes;
    g_autoptr(GString) spelling = NULL;
    const char *names[NAME_COUNT];
    const bool attributes = record_can_attribute(event_component(record));
    for (enum trace_name name = 0; name < NAME_COUNT; name++)
        names[name] =
            attributes || name == NAME_TENANT ? event_text(record, trace_name_fields[name]) : NULL;
    if (names[NAME_PRINCIPAL]) {
        spelling = g_string_new(NULL);
        names[NAME_PRINCIPAL] = spelling_of_principal(names[NAME_PRINCIPAL], spelling);
    }
    if (attributes)
        note_names(trace, names);
    note_run(trace, record);
    if (admit_record(trace, record))
        keep_record(trace, record, names);
    else
        trace->first_left_out = MIN(trace->first_left_out, event_index(record));
    return trace->bytes - before;
}
