#include "policy/policy_decision.h"

#include "policy/deny.h"

static void add_removed(struct policy_decision *decision, enum match match,
                        const struct event *transition)
{
    decision->removed = MAX(decision->removed, match);
    if (!decision->transition ||
        transition_rank(transition) > transition_rank(decision->transition))
        decision->transition = transition;
}

static enum approval_need approval_for(const struct policy_decision *decision,
                                       const struct grant *grant, const struct request *request)
{
    /* What cannot be read could be just what is denied. */
    const bool asks = decision->has_deny && grant_takes_as_unreadable(grant, request);
    return asks ? MAX(grant->approval, APPROVAL_USER) : grant->approval;
}

static void add_held(struct policy_decision *decision, const struct grant *grant, enum match match,
                     const struct request *request)
{
    const enum approval_need approval = approval_for(decision, grant, request);
    if (match > decision->allowed ||
        (match == MATCH_YES && approval < approval_for(decision, decision->grant, request)))
        decision->grant = grant;
    decision->allowed = MAX(decision->allowed, match);
    decision->covering += match == MATCH_YES;
    if (approval < APPROVAL_APPROVER)
        decision->without_approver = MAX(decision->without_approver, match);
    if (!approval) {
        decision->without_approval = MAX(decision->without_approval, match);
        return;
    }
    /* A tunnel hides which grant it serves. */
    if (request->is_tunnel && grant_covers_directly(grant, request) != MATCH_YES)
        match = MATCH_UNKNOWN;
    decision->with_approval = MAX(decision->with_approval, match);
}

static void add_denials(struct policy_decision *decision, const struct template *template,
                        const struct request *request)
{
    decision->has_deny |= template->deny_count > 0;
    for (size_t i = 0; i < template->deny_count && decision->denied != MATCH_YES; i++) {
        const enum match match = deny_matches(&template->deny[i], request);
        if (match <= decision->denied)
            continue;
        decision->denied = match;
        decision->denial = &template->deny[i];
        decision->denied_in = template;
    }
}

static enum match not_denied(const struct policy_decision *decision)
{
    return MATCH_YES - decision->denied;
}

struct policy_decision policy_decision_begin(const struct ceiling *ceiling,
                                             const struct request *request, struct moment moment)
{
    const struct template *template = ceiling->template;
    struct policy_decision decision = { 0 };
    const int64_t time = moment.kind == MOMENT_NOW ? INT64_MAX : moment.time;
    size_t position = 0;
    for (const struct template *baseline;
         (baseline = registry_next_baseline(ceiling->registry, time, &position)) != NULL;)
        add_denials(&decision, baseline, request);
    if (!template)
        return decision;
    add_denials(&decision, template, request);
    decision.needs_no_grant = request->part == PART_BUILTINS ||
                              (request->part == PART_TARGET && !template->confines_shell);
    if (decision.needs_no_grant)
        decision.allowed = decision.without_approval = decision.without_approver =
            not_denied(&decision);
    return decision;
}

void policy_decision_add(struct policy_decision *decision, const struct ceiling *ceiling,
                         const struct grant *grant, enum match match, const struct request *request,
                         struct moment moment)
{
    match = MIN(match, not_denied(decision));
    if (match == MATCH_NO || decision->needs_no_grant)
        return;
    const struct grant_status *status = ceiling_status(ceiling, grant);
    if (status->is_left_out) {
        decision->is_left_out = true;
        return;
    }
    const enum match removed = ceiling_has_removed(ceiling, status, moment);
    decision->may_be_removed |= removed == MATCH_UNKNOWN && match == MATCH_YES;
    if (removed == MATCH_YES)
        add_removed(decision, match, status->removed_by);
    else
        add_held(decision, grant, removed == MATCH_NO ? match : MATCH_UNKNOWN, request);
}

struct policy_decision policy_decide(const struct ceiling *ceiling, const struct request *request,
                                     struct moment moment)
{
    struct policy_decision decision = policy_decision_begin(ceiling, request, moment);
    for (size_t i = 0; i < ceiling->count && decision.without_approval != MATCH_YES; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        policy_decision_add(&decision, ceiling, grant, grant_covers(grant, request), request,
                            moment);
    }
    return decision;
}

bool policy_forbids(const struct ceiling *ceiling, const struct request *request)
{
    return policy_decision_begin(ceiling, request, moment_now(INT64_MAX)).denied != MATCH_NO;
}

enum match policy_needs_approval(const struct policy_decision *decision)
{
    if (decision->without_approval == MATCH_YES)
        return MATCH_NO;
    return decision->without_approval == MATCH_NO ? decision->with_approval
                                                  : MIN(decision->with_approval, MATCH_UNKNOWN);
}

bool policy_user_may_approve(const struct policy_decision *decision)
{
    return decision->without_approver == MATCH_YES;
}

static enum approval_need approval_of(const struct policy_decision *decision)
{
    if (policy_needs_approval(decision) != MATCH_YES)
        return APPROVAL_NONE;
    return policy_user_may_approve(decision) ? APPROVAL_USER : APPROVAL_APPROVER;
}

bool policy_lacks_new_approval(const struct task_state *task, const struct event *action,
                               const struct policy_decision *now,
                               const struct policy_decision *then)
{
    const enum approval_need given = event_attr(action, ASKED_ATTR) ? APPROVAL_USER : APPROVAL_NONE;
    const char *request = event_text(action, FIELD_REQUEST);
    return approval_of(now) > MAX(approval_of(then), given) &&
           approvals_latest(&task->approvals, request) != DECISION_ALLOW;
}
