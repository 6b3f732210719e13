/* What each layer says that an action asked for. The rules about grants check every layer's. */
#pragma once

#include "policy/policy_decision.h"
#include "query/audit/rule.h"

#define LAYER_REQUEST_FIELDS (REQUEST_FIELDS | FIELD_BIT(FIELD_RULE))

#define WHY_NO_TEMPLATE "the task names no registered template"
#define WHY_IMPORTED "an action was imported, and no harness decided it"
#define WHY_MATCH_UNKNOWN "a grant's match depends on text that was removed, or on who reads a name"

/* Whether the event let its action through, or may have. */
static inline bool layer_lets_through(const struct action *action, const struct event *event)
{
    return !event_refuses(event) && action_relies_on(action, event);
}

/* Whether the action was allowed under the task's ceiling. An imported one was not decided by the
 * harness that started the task, which may have come long after it. */
bool action_used_ceiling(const struct task_state *task, const struct action *action);

/* Before the ratchet, and under the baselines of the time at which the action was decided. */
static inline struct moment moment_as_dispatched(const struct action *action)
{
    return moment_before_ratchet(event_time(&action->joined));
}

/* A layer's event, with the names and attrs that it lacks taken from its action. */
struct event layer_request(const struct action *action, const struct event *event);

/* "OPERATION on RESOURCE", or a shell's program or target, for a message. It lives in the context's
 * arena. */
const char *layer_request_text(const struct audit_context *context, const struct event *request);

/* What follows "was allowed" in a message: nothing, unless a harness decided offline. */
const char *offline_words(const struct action *action);

/* Whether the task's ceiling is known: it has a template, or was started with no grants at all. */
bool ceiling_is_known(const struct task_state *task);

/* The grant that the event's `rule` names, if the task started with it and it covers the event. */
const struct grant *grant_named_by(const struct task_state *task, const struct event *event);

/* What the ceiling, as dispatched, says to the layer whose request it likes least. `asked` becomes
 * that request. */
struct policy_decision ceiling_decide_layers(const struct ceiling *ceiling,
                                             const struct action *action, struct event *asked);
