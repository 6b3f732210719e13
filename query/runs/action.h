/* The action join: merges the events that several components report about one request into one
 * action. */
#pragma once

#include "event/event_order.h"
#include "event/shell/shell_event.h"

enum verdict {
    VERDICT_UNDECIDED,
    VERDICT_ALLOWED,
    VERDICT_DENIED,
};

#define VOLUME_FIELDS \
    (FIELD_BIT(FIELD_RECORDS) | FIELD_BIT(FIELD_BYTES_OUT) | FIELD_BIT(FIELD_BYTES_IN))

/* What an action takes from the harness's events, else the engine's, else the network's. */
#define DESCRIBING_FIELDS                                                                      \
    (FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TEMPLATE) |             \
     FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) | \
     FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |         \
     FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_COMMAND))

/* The fields of which an action has one value, whatever its events say. */
#define ACTION_VALUE_FIELDS                                                                    \
    (DESCRIBING_FIELDS | VOLUME_FIELDS | FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_REASON) | \
     FIELD_BIT(FIELD_RULE) | FIELD_BIT(FIELD_OUTCOME) | FIELD_BIT(FIELD_CLAIMED))

/* With the operation, resource, recipient and command, these tell a repeated request from one
 * event that was sent twice. */
#define COMPARED_FIELDS                                                                   \
    (VOLUME_FIELDS | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_ID) | \
     FIELD_BIT(FIELD_SPAN_ID) | FIELD_BIT(FIELD_EFFECT) | FIELD_BIT(FIELD_DECISION) |     \
     FIELD_BIT(FIELD_REASON) | FIELD_BIT(FIELD_OUTCOME))

/* What the join needs in order to tell requests apart and to reach their verdicts. Without the rest
 * of COMPARED_FIELDS, it merges similar requests with the same time into one action. */
#define JOIN_FIELDS                                                                            \
    (FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) |                  \
     FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_SEQ) |             \
     FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |         \
     FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT) | \
     FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_REASON) | FIELD_BIT(FIELD_OUTCOME) |          \
     FIELD_BIT(FIELD_COMMAND) | FIELD_BIT(FIELD_ATTRS))

/* What it needs besides, in a log that uses traces. */
#define TRACE_JOIN_FIELDS                                                                     \
    (FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_SPAN_ID) | FIELD_BIT(FIELD_PARENT_SPAN_ID) | \
     FIELD_BIT(FIELD_UNTIL) | FIELD_BIT(FIELD_TOOL_SPAN_ID) | FIELD_BIT(FIELD_PRINCIPAL) |    \
     FIELD_BIT(FIELD_CLAIMED))

struct action {
    /* The action as one record: kind `action`, the earliest `time`, the `index` of its first event,
     * its attribution, operation, effect, resource, recipient, command, outcome and largest
     * volumes, and the `decision`, `reason` and `rule` that decided it. Its `component` is the
     * first in the order of DESCRIBING_FIELDS. It is `claimed` if all that name its resource are.
     * Its attrs are only `asked`, `conditional`, `imported`, `named_as`, `targets` and
     * `unreadable`. */
    struct event joined;
    enum verdict verdict;
    /* The enforcement points' events, in log order. The model's are never among them. */
    const struct event *const *events;
    size_t event_count;
    bool is_imported; /* all of them are, so no enforcement point saw it */
    /* A shell call is an action for each program and target. `call` is the first of them, which
     * stands for the call, and `next_part` leads to the rest. Any other action is its own call. */
    const struct action *call, *next_part;
};

static inline bool action_begins_call(const struct action *action)
{
    return action->call == action;
}

/* An agent can edit its saved conversation, so an imported event changes nothing that an
 * enforcement point recorded. */
static inline bool action_relies_on(const struct action *action, const struct event *event)
{
    return action->is_imported || !event_is_imported(event);
}

/* Combines `key` with the event's COMPARED_FIELDS. */
uint64_t compared_fields_key(uint64_t key, const struct event *event);

/* Joins the action events among one task's attributed records, which are in log order. The result
 * is in order of time, lives in the arena, and borrows from the records. */
const struct action *actions_join(const struct event *const *records, size_t record_count,
                                  struct arena *arena, size_t *action_count);
