/* Derives each record's ancestry from the linked span tree: whom it belongs to, and which spans
 * count as actions. */
#include "event/trace_internal.h"

#include "base/hash_table.h"

/* What the requests under a tool call show, per sender, as keys in a set. A tool span whose facts
 * they all show is redundant, and does not count as another action. */
enum fact {
    FACT_REQUEST = 1,
    FACT_EFFECT,
    FACT_RESOURCE,
    FACT_RECIPIENT,
};

enum {
    FACTS_PER_RECORD = FACT_RECIPIENT
};

/* The key includes the sender, so that one sender's requests cannot hide another's tool span. */
static uint64_t call_fact(const struct trace_record *record, enum fact fact, uint64_t value)
{
    const uint64_t parts[] = { record->scope->call->index, record->sender, fact, value };
    return secret_hash(parts, sizeof parts) | 1;
}

/* The POST by which a database's client sends a query is not a second action. */
static bool carries_query(const struct trace_record *request)
{
    const struct trace_record *up = request->up;
    return up && up->is_query && !request->is_query && up->sender == request->sender;
}

static bool is_request_of_tool(const struct trace_record *record)
{
    return record->is_span && record->kind == KIND_SPAN_REQUEST && record->scope->tool &&
           !carries_query(record);
}

/* A DELETE is a change whatever the tool map declares; only a POST may really be a search. */
static enum effect declared_effect(const struct trace_record *request)
{
    const enum effect declared = request->scope->tool->span_effect;
    const bool is_post = request->effect == EFFECT_CREATE && !request->is_query;
    const bool would_hide =
        effect_is_change(request->effect) && !is_post && !effect_is_change(declared);
    return would_hide ? EFFECT_UNKNOWN : declared;
}

static enum effect effect_of_request(const struct trace_record *request)
{
    return declared_effect(request) ? declared_effect(request) : request->effect;
}

/* What a tool reads on the way, such as a token, does not go to its recipient. */
static const char *recipient_of_request(const struct trace_record *request)
{
    const struct trace_record *tool = request->scope->tool;
    const bool is_incidental = !tool->span_effect && request->effect == EFFECT_READ;
    return is_incidental ? NULL : consensus_text(tool->span_recipient);
}

static void note_facts(struct key_map *facts, struct trace_record *record)
{
    if (!is_request_of_tool(record))
        return;
    key_map_add(facts, call_fact(record, FACT_REQUEST, 0), record);
    key_map_add(facts, call_fact(record, FACT_EFFECT, effect_of_request(record)), record);
    key_map_add(facts, call_fact(record, FACT_RESOURCE, record->resource.host_and_path), record);
    key_map_add(facts, call_fact(record, FACT_RECIPIENT, text_key(recipient_of_request(record))),
                record);
}

static bool is_shown(const struct key_map *facts, const struct trace_record *tool, enum fact fact,
                     uint64_t value)
{
    return value == 0 || key_map_get(facts, call_fact(tool, fact, value));
}

static bool is_redundant(const struct key_map *facts, const struct trace_record *tool)
{
    return !tool->is_decided && key_map_get(facts, call_fact(tool, FACT_REQUEST, 0)) &&
           is_shown(facts, tool, FACT_EFFECT, tool->effect) &&
           is_shown(facts, tool, FACT_RESOURCE, tool->resource.host_and_path) &&
           is_shown(facts, tool, FACT_RECIPIENT, text_key(tool->recipient));
}

static bool is_same_request(const struct trace_record *event, const struct trace_record *span)
{
    if (!event->resource.host || span->component != COMPONENT_HARNESS)
        return false;
    if (event->effect == EFFECT_CONNECT)
        return event->resource.host == span->resource.host;
    return event->resource.host_and_path == span->resource.host_and_path &&
           (span->kind != KIND_SPAN_REQUEST || event->effect == span->effect);
}

/* A span matches only one line from each proxy, since its traceparent header can be replayed. */
static bool matches_request(struct key_map *facts, struct trace_record *event)
{
    return event->component == COMPONENT_NETWORK && event->up &&
           is_same_request(event, event->up) &&
           key_map_add(facts, key_combine(event->up->index, event->source), event) == event;
}

static void describe_call(const struct key_map *facts, const struct trace_record *record,
                          struct ancestry *ancestry)
{
    const struct scope *scope = record->scope;
    if (is_request_of_tool(record)) {
        ancestry->kind = KIND_ACTION;
        ancestry->operation = scope->tool->operation;
        ancestry->request = scope->call->request;
        ancestry->recipient = recipient_of_request(record);
        ancestry->declared_effect = declared_effect(record);
        ancestry->tool_span = scope->tool->span_id;
    } else if (record_is_tool(record)) {
        ancestry->kind = is_redundant(facts, record) ? KIND_SPAN : KIND_UNKNOWN;
        ancestry->request = scope->call == record ? NULL : scope->call->request;
    } else if (record->is_span && record->kind == KIND_SPAN_AGENT && scope->agent != record) {
        ancestry->kind = KIND_SPAN;
    }
}

static void inherit_agreed(const struct trace *trace, struct ancestry *ancestry)
{
    const struct agreement *agreement = trace_agreement(trace, ancestry->names[NAME_TENANT]);
    for (enum trace_name name = 0; agreement && name < NAME_COUNT; name++)
        if (!ancestry->names[name])
            ancestry->names[name] = consensus_text(agreement->names[name]);
    if (!ancestry->agent && agreement == &trace->agreed)
        ancestry->agent = consensus_text(trace->outermost_agent);
    const bool names_a_task = agreement && agreement->names[NAME_TASK].text;
    if (!ancestry->names[NAME_TASK] && !names_a_task && trace_is_run(trace))
        ancestry->names[NAME_TASK] = trace->id;
}

/* Some frameworks name the conversation on the tools' spans alone. */
static const char *default_task(const struct trace *trace, const struct trace_record *record)
{
    const bool is_shared =
        record->scope->agent == record &&
        trace_agreement(trace, record->scope->names[NAME_TENANT]) == &trace->agreed;
    const char *of_tools = is_shared ? consensus_text(trace->task_of_tools) : NULL;
    if (of_tools)
        return of_tools;
    return trace_is_run(trace) ? trace->id : NULL;
}

static struct ancestry ancestry_of(const struct trace *trace, struct key_map *facts,
                                   struct trace_record *record)
{
    const struct scope *scope = record->scope;
    struct ancestry ancestry = {
        .agent = scope->agent ? scope->agent->scope->names[NAME_ACTOR] : NULL,
        .fault = scope->has_cycle ? TRACE_FAULT_CYCLE : TRACE_FAULT_NONE,
        .matches_request = matches_request(facts, record),
    };
    memcpy(ancestry.names, scope->names, sizeof ancestry.names);
    if (scope->is_broken)
        inherit_agreed(trace, &ancestry);
    else if (!ancestry.names[NAME_TASK])
        ancestry.names[NAME_TASK] = default_task(trace, record);
    describe_call(facts, record, &ancestry);
    return ancestry;
}

static uint64_t settled_by(const struct trace_record *record)
{
    const struct scope *scope = record->scope;
    const bool is_request = record->is_span && record->kind == KIND_SPAN_REQUEST;
    return is_request ? MIN(scope->principal_by, scope->no_tool_by) : scope->principal_by;
}

void trace_resolve(struct trace *trace, ancestry_visitor *visit, void *context)
{
    arena_reset(trace->scratch);
    trace_link(trace);
    size_t with_facts = 0;
    for (const struct trace_record *record = trace->first; record; record = record->next) {
        const struct scope *scope = record->scope;
        if (scope->agent == record)
            consensus_add(&trace->outermost_agent, scope->names[NAME_ACTOR]);
        if (record_is_tool(record))
            consensus_add(&trace->task_of_tools,
                          scope->names[NAME_TASK] ? scope->names[NAME_TASK] : trace->id);
        with_facts += record->component == COMPONENT_NETWORK || is_request_of_tool(record);
    }
    struct key_map facts = key_map_new(trace->scratch, FACTS_PER_RECORD * with_facts);
    for (struct trace_record *record = trace->first; record; record = record->next)
        note_facts(&facts, record);
    for (struct trace_record *record = trace->first; record; record = record->next) {
        const struct ancestry ancestry = ancestry_of(trace, &facts, record);
        visit(record->index, &ancestry, settled_by(record), context);
    }
}

struct ancestry trace_ancestry_of_left_out(const struct trace *trace)
{
    struct ancestry ancestry = { .fault = TRACE_FAULT_OVERSIZED };
    inherit_agreed(trace, &ancestry);
    return ancestry;
}
