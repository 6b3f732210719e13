/* What each layer says that an action asked for. The rules about grants check every layer's. */
#pragma once

#include "policy/policy_decision.h"
#include "query/audit/rule.h"

#define LAYER_REQUEST_FIELDS (FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_RULE))

#define WHY_NO_TEMPLATE "the task names no registered template"
#define WHY_MATCH_UNKNOWN "a grant's match depends on text that was removed, or on who reads a name"

/* A layer's event, with the names that it lacks taken from its action. */
struct event layer_request(const struct action *action, const struct event *event);

/* "OPERATION on RESOURCE", for a message. It lives in the context's arena. */
const char *layer_request_text(const struct audit_context *context, const struct event *request);

/* Whether the task's ceiling is known: it has a template, or was started with no grants at all. */
bool ceiling_is_known(const struct task_state *task);

/* The grant that the event's `rule` names, if the task started with it and it covers the event. */
const struct grant *grant_named_by(const struct task_state *task, const struct event *event);

/* Whether the ceiling, as dispatched, covers what every layer allowed. With MATCH_NO, `asked` is
 * the first request that it does not. */
enum match ceiling_covers_layers(const struct ceiling *ceiling, const struct action *action,
                                 struct event *asked);
