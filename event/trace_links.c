/* Links each record of a trace to its parent span, and passes scopes down the tree, in linear
 * time. */
#include "event/trace_internal.h"

/* Tenants may use the same ids, and one sender must not be able to take the place of another's
 * span. So a span is indexed under its id alone, and with its tenant, its sender, and both. */
enum {
    KEYS_PER_SPAN = 4
};

/* The keys by which a record finds a span, the most specific first. Returns how many. */
static size_t span_keys(const struct trace *trace, const struct trace_record *record, uint64_t span,
                        uint64_t keys[KEYS_PER_SPAN])
{
    const uint64_t tenant = text_key(record->names[NAME_TENANT]);
    size_t count = 0;
    if (trace->has_several_senders && record_can_attribute(record->component)) {
        const uint64_t own = key_combine(record->sender, span);
        if (tenant)
            keys[count++] = key_combine(own, tenant);
        keys[count++] = own;
    }
    if (tenant)
        keys[count++] = key_combine(span, tenant);
    keys[count++] = span;
    return count;
}

struct span_index {
    const struct trace *trace;
    struct key_map spans;
};

/* With `prefer_real`, events stand for the span only if no sender sent the span itself. */
static struct trace_record *find_span(const struct span_index *index,
                                      const struct trace_record *record, uint64_t span,
                                      bool prefer_real)
{
    uint64_t keys[KEYS_PER_SPAN];
    const size_t count = span ? span_keys(index->trace, record, span, keys) : 0;
    struct trace_record *event = NULL;
    for (size_t i = 0; i < count; i++) {
        struct trace_record *found = key_map_get(&index->spans, keys[i]);
        if (found && (found->is_span || !prefer_real))
            return found;
        event = event ? event : found;
    }
    return event;
}

static bool has_same_tenant(const struct trace_record *left, const struct trace_record *right)
{
    return g_strcmp0(left->names[NAME_TENANT], right->names[NAME_TENANT]) == 0;
}

static void add_target(struct trace_record *first, const struct trace_record *target)
{
    const enum effect declared = target->is_declared ? target->effect : EFFECT_UNKNOWN;
    if (first == target || first->span_effect != declared)
        first->span_effect = first == target ? declared : EFFECT_UNKNOWN;
    consensus_add(&first->span_recipient, target->recipient);
}

/* Where a span was never sent, the events inside it stand for it, as far as they agree. */
static void add_event(struct trace_record *first, const struct trace_record *event)
{
    for (enum trace_name name = 0; name < NAME_COUNT; name++) {
        struct consensus consensus = { first->names[name], first->disputed >> name & 1 };
        consensus_add(&consensus, event->names[name]);
        first->names[name] = consensus_text(consensus);
        first->disputed |= (uint8_t)(consensus.is_disputed << name);
    }
    first->parent = first->parent ? first->parent : event->parent;
}

static void index_spans(struct span_index *index, bool real)
{
    for (struct trace_record *record = index->trace->first; record; record = record->next) {
        if (record->is_span != real || !record->span || !record_can_attribute(record->component))
            continue;
        uint64_t keys[KEYS_PER_SPAN];
        struct trace_record *first = NULL;
        for (size_t i = span_keys(index->trace, record, record->span, keys); i-- > 0;)
            first = key_map_add(&index->spans, keys[i], record);
        if (first && first->is_span == real && has_same_tenant(first, record))
            (real ? add_target : add_event)(first, record);
    }
}

/* Whether no later record can be indexed under a key that this record would try sooner. */
static bool is_first_choice(const struct trace_record *record, const struct trace_record *span)
{
    return span->is_span && (!record->names[NAME_TENANT] || has_same_tenant(record, span)) &&
           (span->sender == record->sender || !record_can_attribute(record->component));
}

/* An event's parent is its own span, if that is present, but a proxy's event follows its
 * traceparent header. */
static void link_record(const struct span_index *index, struct trace_record *record)
{
    const bool is_network = record->component == COMPONENT_NETWORK;
    struct trace_record *parent = find_span(index, record, record->parent, false);
    struct trace_record *around = record->is_span || (parent && is_network)
                                      ? NULL
                                      : find_span(index, record, record->span, true);
    record->up = around && around != record ? around : parent;
    const bool wants_parent = record->is_span || is_network || !record->span;
    record->is_link_final = record->up && record->up == (wants_parent ? parent : around) &&
                            is_first_choice(record, record->up);
}

static bool is_other_tenant(const struct trace_record *record, const struct scope *above)
{
    const char *tenant = record->names[NAME_TENANT];
    return tenant && above->names[NAME_TENANT] && strcmp(tenant, above->names[NAME_TENANT]) != 0;
}

static struct scope scope_above(const struct trace_record *record)
{
    const struct trace_record *up = record->up;
    if (!up || up->walk != WALK_DONE || is_other_tenant(record, up->scope)) {
        const bool is_root = record->is_span && !record->parent;
        return (struct scope){ .principal_by = NEVER_SETTLED,
                               .no_tool_by = is_root ? 0 : NEVER_SETTLED,
                               .is_broken = !is_root,
                               .has_cycle = up && up->walk != WALK_DONE };
    }
    struct scope scope = *up->scope;
    if (!record->is_link_final)
        scope.principal_by = scope.no_tool_by = NEVER_SETTLED;
    return scope;
}

/* A client and a server, or two instrumentations, may each make a span of one call. */
static bool repeats_call(const struct trace_record *record, const struct trace_record *tool)
{
    return tool && tool != record && record->operation &&
           g_strcmp0(record->operation, tool->operation) == 0 &&
           (record->up == tool || record->source != tool->source) &&
           !(record->has_call_id && tool->has_call_id &&
             strcmp(record->request, tool->request) != 0);
}

/* An agent below a tool has an outer agent, even while that one's span has not arrived. */
static bool is_outermost(const struct trace_record *agent, const struct scope *above)
{
    if (!above->agent)
        return !(above->is_below_tool && above->is_broken);
    const char *task = agent->names[NAME_TASK];
    return task && g_strcmp0(task, above->names[NAME_TASK]) != 0;
}

static void enter_span(const struct trace_record *span, struct scope *scope)
{
    if (span->kind == KIND_SPAN_AGENT && is_outermost(span, scope))
        scope->agent = span;
    if (span->kind == KIND_SPAN_AGENT || span->kind == KIND_SPAN_MODEL) {
        scope->tool = scope->call = NULL;
        scope->no_tool_by = 0;
    } else if (span->kind == KIND_ACTION) {
        scope->call = repeats_call(span, scope->tool) ? scope->call : span;
        scope->tool = span;
        scope->is_below_tool = true;
        scope->no_tool_by = NEVER_SETTLED;
    }
    if (span->names[NAME_PRINCIPAL])
        scope->principal_by = 0;
}

static void resolve(struct trace_record *record)
{
    struct scope scope = scope_above(record);
    if (record->is_span)
        enter_span(record, &scope);
    for (enum trace_name name = 0; name < NAME_COUNT; name++)
        if (record->names[name])
            scope.names[name] = record->names[name];
    scope.principal_by = MAX(scope.principal_by, record->index);
    scope.no_tool_by = MAX(scope.no_tool_by, record->index);
    *record->scope = scope;
    record->walk = WALK_DONE;
}

/* Resolves from `top` down to `bottom`, or to the last descendant if that is NULL. */
static void resolve_downwards(struct trace_record *top, const struct trace_record *bottom)
{
    for (struct trace_record *record = top; record; record = record->below) {
        resolve(record);
        if (record == bottom)
            return;
    }
}

static void resolve_with_ancestors(struct trace_record *record)
{
    struct trace_record *top = NULL;
    for (; record && record->walk == WALK_NOT_STARTED; record = record->up) {
        record->walk = WALK_IN_PROGRESS;
        record->below = top;
        top = record;
    }
    /* A cycle is resolved twice, so that each span gets its nearest ancestor's fields wherever the
     * walk entered the cycle. */
    if (record && record->walk == WALK_IN_PROGRESS)
        resolve_downwards(top, record);
    resolve_downwards(top, NULL);
}

void trace_link(struct trace *trace)
{
    const size_t keys = trace->has_several_senders ? KEYS_PER_SPAN : KEYS_PER_SPAN / 2;
    struct span_index index = { trace, key_map_new(trace->scratch, keys * trace->count) };
    index_spans(&index, true);
    index_spans(&index, false);
    for (struct trace_record *record = trace->first; record; record = record->next) {
        link_record(&index, record);
        record->scope = arena_new(trace->scratch, struct scope, 1);
    }
    for (struct trace_record *record = trace->first; record; record = record->next)
        resolve_with_ancestors(record);
}
