/* The one decision: given a task's state and a request, allow or deny, and why. It has three
 * values. A harness allows only MATCH_YES; audit reports only MATCH_NO, and simulation counts the
 * rest as uncertain. Nothing here reads a clock or records anything. */
#pragma once

#include "event/tools/known_tools.h"
#include "policy/task_state.h"

/* What a ceiling says to one request. Zeroed, it is that of a ceiling with no grants. */
struct policy_decision {
    enum match allowed;
    const struct grant *grant; /* that matches so well, with the least approval; or NULL */
    size_t covering;           /* grants that are surely held, and surely cover the request */
    enum match with_approval, without_approval; /* `allowed`, by the grants of each sort alone */
    enum match without_approver; /* the same, by those for which the agent's own user will do */
    bool needs_no_grant;         /* it is a shell's builtin, or a target that is not confined */

    enum match denied; /* by an entry of `deny`. `allowed` is never more than its opposite */
    const struct grant *denial;       /* that entry, or NULL */
    const struct template *denied_in; /* the task's template, or a baseline */
    bool has_deny;                    /* some entry binds the task, whether or not it matches */

    /* The grants that would have covered it. */
    bool is_left_out;               /* one is not among the start's `grants` */
    bool may_be_removed;            /* one surely covers it, but may have been removed */
    enum match removed;             /* the best match among those that were surely removed */
    const struct event *transition; /* the last removal among those */
};

/* It stops at the first grant that settles the request, so `covering` may be too low. */
struct policy_decision policy_decide(const struct ceiling *ceiling, const struct request *request,
                                     struct moment moment);

/* The steps of that, for a caller that knows already how each grant matches the request: first what
 * holds before any grant is looked at, and then each grant. */
struct policy_decision policy_decision_begin(const struct ceiling *ceiling,
                                             const struct request *request, struct moment moment);
void policy_decision_add(struct policy_decision *decision, const struct ceiling *ceiling,
                         const struct grant *grant, enum match match, const struct request *request,
                         struct moment moment);

/* Whether an entry of `deny` binds the task today, and may match the request. */
bool policy_forbids(const struct ceiling *ceiling, const struct request *request);

/* Whether only grants with `approval` allow the request. */
enum match policy_needs_approval(const struct policy_decision *decision);

/* Whether the agent's own user may give that approval, so that ASKED_ATTR shows it. */
bool policy_user_may_approve(const struct policy_decision *decision);

/* Whether the action would wait for a person `now`, did not `then`, and was not approved. */
bool policy_lacks_new_approval(const struct task_state *task, const struct event *action,
                               const struct policy_decision *now,
                               const struct policy_decision *then);
