/* Builds the span tree of one distributed trace, and works out what each record inherits from its
 * ancestors: task, principal, actor, tenant and template. The result does not depend on the order
 * of the records, unless two of them claim to be the same span. The manual states the rules. */
#pragma once

#include "event/event.h"

enum {
    /* Records past a limit are left out of the tree, and inherit only what the whole trace agrees
     * on. Events have their own limit, so that a flood of them through a proxy displaces no
     * span. */
    TRACE_SPANS_MAX = 50000,
    TRACE_EVENTS_MAX = 20000,
    TRACE_BYTES_MAX = 32 << 20,
};

/* The fields that a span passes to its descendants. */
enum trace_name {
    NAME_TASK,
    NAME_PRINCIPAL,
    NAME_ACTOR,
    NAME_TENANT,
    NAME_TEMPLATE,
    NAME_COUNT,
};

extern const enum field_id trace_name_fields[NAME_COUNT];

#define TRACE_NAME_FIELDS                                                          \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) | \
     FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_TEMPLATE))

/* What trace_add() reads. */
#define TRACE_FIELDS                                                                          \
    (TRACE_NAME_FIELDS | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_KIND) |                     \
     FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_SENDER) |         \
     FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_SPAN_ID) | FIELD_BIT(FIELD_PARENT_SPAN_ID) | \
     FIELD_BIT(FIELD_UNTIL) | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_OPERATION) |         \
     FIELD_BIT(FIELD_EFFECT) | FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_RESOURCE) |   \
     FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_DECISION))

#define NEVER_SETTLED UINT64_MAX

/* What one record inherits from its trace. Any string may be NULL. */
struct ancestry {
    const char *names[NAME_COUNT];
    const char *agent; /* the outermost agent's name, used if there is no template */
    /* What a span inherits from the tool call that it is part of. These override its own. */
    const char *operation, *request, *recipient, *tool_span;
    enum effect declared_effect;
    enum kind kind; /* overrides the stored kind, unless 0 */
    enum trace_fault fault;
    bool matches_request; /* of a network event: its parent made that request */
};

/* Whether a record is a span itself, rather than an event inside one. */
static inline bool event_is_span(const struct event *record)
{
    return event_has(record, FIELD_UNTIL) && event_has(record, FIELD_TRACE_ID) &&
           event_kind(record) != KIND_GAP;
}

/* Whether a record has a position in its trace: it is a span, or names its parent. */
static inline bool event_has_trace_position(const struct event *record)
{
    return event_has(record, FIELD_PARENT_SPAN_ID) || event_is_span(record);
}

/* Whether a stored record may inherit anything from its trace. One that only mentions a trace, and
 * names its task and principal itself, does not. It must have been read with TRACE_NEED_FIELDS. */
static inline bool event_needs_trace(const struct event *record)
{
    return event_has(record, FIELD_TRACE_ID) &&
           (event_has_trace_position(record) || !event_has(record, FIELD_TASK) ||
            !event_has(record, FIELD_PRINCIPAL));
}

#define TRACE_NEED_FIELDS                                                                   \
    (FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_PARENT_SPAN_ID) | FIELD_BIT(FIELD_UNTIL) | \
     FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL))

/* The trace lives in the arena. Many may share one `scratch`, which trace_resolve() resets. */
struct trace *trace_new(const char *id, struct arena *arena, struct arena *scratch);

/* Takes the records in log order. Returns how many bytes the trace grew by, roughly. */
size_t trace_add(struct trace *trace, const struct event *record);

/* The ancestry is valid during the call, and its strings for the trace's lifetime. Once the log
 * holds the record at index `settled_by`, it is final that this record has a principal or is not an
 * action: no later record can change that. */
typedef void ancestry_visitor(uint64_t index, const struct ancestry *ancestry, uint64_t settled_by,
                              void *context);

/* Call it once, after the last record. It visits in log order all that were not left out. */
void trace_resolve(struct trace *trace, ancestry_visitor *visit, void *context);

const char *trace_id(const struct trace *trace);

/* The index of the first record that was left out, or UINT64_MAX. */
uint64_t trace_first_left_out(const struct trace *trace);

/* After trace_resolve(): what each record that was left out inherits. */
struct ancestry trace_ancestry_of_left_out(const struct trace *trace);
