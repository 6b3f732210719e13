/* What the rules about grants share: a task's ceiling, and what each layer says was done. */
#pragma once

#include "query/audit/rule.h"

#define CEILING_FIELDS \
    (FIELD_BIT(FIELD_GRANTS) | FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_RULE))

#define WHY_NO_TEMPLATE "the task names no registered template"
#define WHY_MATCH_UNKNOWN "a grant's match depends on text that was removed"

/* The grants that a task was dispatched with. It lives in the hearing's arena. */
struct ceiling {
    const struct grant **grants;
    size_t count;
    bool is_known; /* if not, it is empty */
};

struct ceiling task_ceiling(const struct audit_context *context);

/* The one grant of the ceiling that the event's `rule` names, if it covers the event; else all. */
struct ceiling ceiling_used_by(struct ceiling ceiling, const struct event *event);

/* Whether the event denied its request, and did not carry it out. */
bool event_refuses(const struct event *event);

/* One layer's account of an action: its event, with what that leaves unnamed taken from the action.
 */
struct event account_of(const struct action *action, const struct event *event);

/* "OPERATION on RESOURCE", for a message. It lives in the hearing's arena. */
const char *account_words(const struct audit_context *context, const struct event *account);
