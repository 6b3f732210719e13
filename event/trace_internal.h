/* What collecting a trace (trace.c), linking it (trace_links.c) and reading it (trace_ancestry.c)
 * share. */
#pragma once

#include "base/key_map.h"
#include "event/resource_key.h"
#include "event/trace.h"

enum {
    TRACE_TENANTS_MAX = 16 /* any further tenant of one trace has no agreement */
};

/* The value that several records give for a field, as long as they all give the same. */
struct consensus {
    const char *text;
    bool is_disputed;
};

void consensus_add(struct consensus *consensus, const char *text);

static inline const char *consensus_text(struct consensus consensus)
{
    return consensus.is_disputed ? NULL : consensus.text;
}

struct agreement {
    struct consensus names[NAME_COUNT];
};

/* What holds for a span, and passes to its children. */
struct scope {
    const char *names[NAME_COUNT];
    const struct trace_record *agent; /* the task's outermost agent span */
    /* The nearest tool span, unless an agent or model span is nearer. */
    const struct trace_record *tool;
    const struct trace_record *call;   /* the first of the tool spans that report that one call */
    uint64_t principal_by, no_tool_by; /* as `settled_by` */
    bool is_below_tool, is_broken, has_cycle;
};

/* Progress of the walk up the tree, which detects cycles. */
enum walk_state {
    WALK_NOT_STARTED,
    WALK_IN_PROGRESS,
    WALK_DONE,
};

/* Keys are those of resource_key.h. */
struct trace_record {
    uint64_t index;
    uint64_t span, parent, source, sender;
    struct resource_key resource;
    const char *names[NAME_COUNT];
    const char *span_id, *operation, *request, *recipient; /* of a tool's span */
    enum kind kind;
    enum component component;
    enum effect effect;
    bool is_span, is_declared, is_decided, has_call_id, is_query;
    struct trace_record *next; /* in log order */

    /* A span may have several records, such as one per target of a tool. The first holds these for
     * all of them. */
    struct consensus span_recipient;
    enum effect span_effect;
    uint8_t disputed; /* bit n is set if its records disagree on trace_name n */

    struct trace_record *up;    /* the parent, or the span that an event lies in */
    struct trace_record *below; /* the child from which the walk came up */
    bool is_link_final;         /* no later record can replace `up` */
    enum walk_state walk;
    struct scope *scope; /* in the scratch arena */
};

struct trace {
    struct arena *arena, *scratch;
    const char *id;
    struct trace_record *first, **last;
    size_t count, bytes;              /* of the kept records */
    size_t spans, events, late_spans; /* seen so far, kept or not */
    bool has_several_senders;
    uint64_t first_left_out;
    struct key_map parents; /* the parent ids of kept records; built once a limit is hit */
    bool has_calls;         /* it has an agent call or a tool call */
    bool ties_records;      /* some records are linked only by the trace, not by `request` */
    struct agreement agreed;
    struct agreement *by_tenant[TRACE_TENANTS_MAX];
    struct consensus outermost_agent, task_of_tools;
};

/* Whether the trace id can serve as the task. Events that merely carry a trace id are still joined
 * by `request`, also to events that have none. */
static inline bool trace_is_run(const struct trace *trace)
{
    return trace->has_calls && trace->ties_records;
}

/* Whether a component's records may pass fields on to others. Anyone can send a traceparent through
 * a proxy, and the model's own reports are not evidence. */
static inline bool record_can_attribute(enum component component)
{
    return component != COMPONENT_NETWORK && component != COMPONENT_MODEL;
}

static inline bool record_is_tool(const struct trace_record *record)
{
    return record->is_span && record->kind == KIND_ACTION;
}

/* Sets `up` and `scope` of every record. */
void trace_link(struct trace *trace);

/* The agreed fields that a record of this tenant may inherit, or NULL. */
const struct agreement *trace_agreement(const struct trace *trace, const char *tenant);
