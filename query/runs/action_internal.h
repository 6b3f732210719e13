/* The steps of the join. One source's events become reports (action_reports.c), and the reports of
 * several sources become actions (action_pairing.c). */
#pragma once

#include "event/resource_key.h"
#include "query/runs/action.h"

/* What a report or an action says of its request. A key is 0 where nothing names it. */
struct request_facts {
    uint64_t operation, resource, recipient, principal;
    uint64_t command;  /* a part of a line that cannot be read has a key of its own */
    uint64_t named_as; /* the link that led to the resource */
    struct resource_key location;
    enum effect effect;
    bool is_declared; /* the effect, by the operator */
};

/* Fills in what `facts` leaves unnamed. */
void facts_complete(struct request_facts *facts, const struct request_facts *more);

static inline bool keys_differ(uint64_t left, uint64_t right)
{
    return left && right && left != right;
}

static inline bool is_request_span(const struct event *event)
{
    return event_has(event, FIELD_TOOL_SPAN_ID);
}

/* Its success says only that the tool did not throw, which can be so even when its request was
 * blocked. */
static inline bool is_tool_span(const struct event *event)
{
    return event_has(event, FIELD_UNTIL) && !is_request_span(event);
}

/* Copies those of the `wanted` fields that `joined` lacks. */
static inline void event_take(struct event *joined, const struct event *event, field_set wanted)
{
    FOR_EACH_FIELD(id, wanted & event->present & ~joined->present)
        event_set(joined, id, event->values[id]);
}

struct report_event {
    const struct event *event;
    struct report_event *next;
};

/* One source's account of one action. The first report of an action also stands for the action. */
struct report {
    const struct event *first; /* in time */
    struct report_event *events;
    enum component component;
    uint64_t source; /* with the component, and whether it sent spans */
    uint64_t trace, span, parent;
    uint64_t inner_span; /* the lowest of several spans of the call, or 0 */
    struct request_facts facts;
    int64_t end;
    bool is_closed, is_denied, has_succeeded;
    bool is_span, is_request_span;
    bool awaits_approval;   /* its last decision is a denial for that reason */
    bool was_retried;       /* it is a denied evaluation, and another followed */
    bool is_guessed;        /* its effect is `create` only because its method is POST */
    bool may_join_by_trace; /* no `request` links it to other events */

    struct report *action;        /* NULL while it is the first of its own */
    struct report *next_reporter; /* the other reports of that action */
};

/* A component's precedence in describing an action; 0 is the highest. */
unsigned describer_rank(enum component component);

/* Takes the events of one request, which it reorders, and appends their reports: source by source
 * in the order of describer_rank(), and each source's in order of time. */
void reports_make(const struct event **events, size_t count, struct arena *arena,
                  GPtrArray *reports);

/* Sorts by trace, and within one in that order. */
int report_pointers_by_trace(const void *left, const void *right);

/* Each takes the reports of one request or trace in that order, and sets the `action` of those that
 * join another. */
void reports_pair_by_request(struct report *const *reports, size_t count, struct arena *arena);
void reports_pair_by_trace(struct report *const *reports, size_t count, struct arena *arena);

void action_take_attrs(struct action *action, struct arena *arena);

/* Gives a described action its outcome, decision and verdict. */
void action_decide(struct action *action);

/* Call it after action_decide(). A tool span that remains a separate action from its requests gets
 * their decision and outcome. */
void actions_follow_requests(struct action *actions, size_t count, struct arena *arena);

/* A decision that was recorded without a shell call's arguments is about all of its parts. */
void call_share_decision(struct action *call);

/* Sets `call` and `next_part`, so the actions must not move afterwards. */
void actions_link_calls(struct action *actions, size_t count, struct arena *arena);
