#include "policy/policy_decision.h"

#include "event/url.h"
#include "policy/ratchet.h"

static void add_removed(struct policy_decision *decision, enum match match,
                        const struct event *transition)
{
    decision->removed = MAX(decision->removed, match);
    if (!decision->transition ||
        transition_rank(transition) > transition_rank(decision->transition))
        decision->transition = transition;
}

static void add_held(struct policy_decision *decision, const struct grant *grant, enum match match,
                     const struct request *request)
{
    if (match > decision->allowed ||
        (match == MATCH_YES && decision->grant->approval && !grant->approval))
        decision->grant = grant;
    decision->allowed = MAX(decision->allowed, match);
    decision->covering += match == MATCH_YES;
    if (!grant->approval) {
        decision->without_approval = MAX(decision->without_approval, match);
        return;
    }
    /* A tunnel hides which grant it serves. */
    if (request->is_tunnel && grant_covers_directly(grant, request) != MATCH_YES)
        match = MATCH_UNKNOWN;
    decision->with_approval = MAX(decision->with_approval, match);
}

void policy_decision_add(struct policy_decision *decision, const struct ceiling *ceiling,
                         const struct grant *grant, enum match match, const struct request *request,
                         struct moment moment)
{
    if (match == MATCH_NO)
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
    struct policy_decision decision = { 0 };
    for (size_t i = 0; i < ceiling->count && decision.without_approval != MATCH_YES; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        policy_decision_add(&decision, ceiling, grant, grant_covers(grant, request), request,
                            moment);
    }
    return decision;
}

enum match policy_needs_approval(const struct policy_decision *decision)
{
    if (decision->without_approval == MATCH_YES)
        return MATCH_NO;
    return decision->without_approval == MATCH_NO ? decision->with_approval
                                                  : MIN(decision->with_approval, MATCH_UNKNOWN);
}

/* Why a request is not surely allowed: REASON_RATCHET or REASON_NOT_GRANTED. */
static enum reason policy_denial(const struct policy_decision *decision)
{
    return decision->removed == MATCH_YES || decision->may_be_removed ? REASON_RATCHET
                                                                      : REASON_NOT_GRANTED;
}

void policy_add_removals(GPtrArray *removes, const struct ceiling *ceiling,
                         const struct call_target *target)
{
    ratchet_add_removals(removes, ceiling, target->action, target->reading);
    const GArray *names = ceiling->template->rule_count > 0 ? target->other_names : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        const struct other_name *name = &g_array_index(names, struct other_name, i);
        g_autofree char *valid = g_utf8_make_valid(name->resource, -1);
        g_autofree char *resource = url_normalise(valid);
        struct event action = *target->action;
        event_set_text(&action, FIELD_RESOURCE, resource);
        ratchet_add_removals(removes, ceiling, &action, name->reading);
    }
}

struct call_decision policy_decide_call(const struct task_state *state, struct call_target *targets,
                                        size_t count, const char *params, int64_t now)
{
    struct call_decision call = { .removes = g_ptr_array_new() };
    if (!task_is_running(state, now))
        call.denial = REASON_EXPIRED;
    else if (state->dispatch != state->start) /* only a start may choose what is enforced */
        call.denial = REASON_NOT_GRANTED;
    bool needs_approval = false;
    for (struct call_target *target = targets; !call.denial && target < targets + count; target++) {
        struct request request = request_of(target->action);
        request.is_file = target->is_file;
        const struct policy_decision decision =
            target->is_unresolved ? (struct policy_decision){ 0 }
                                  : policy_decide(&state->ceiling, &request, moment_now(now));
        if (decision.allowed != MATCH_YES) {
            call.denial = policy_denial(&decision);
            call.is_unresolved = target->is_unresolved || (decision.allowed == MATCH_UNKNOWN &&
                                                           call.denial == REASON_NOT_GRANTED);
            break;
        }
        target->grant = decision.grant;
        needs_approval |= policy_needs_approval(&decision) != MATCH_NO;
        policy_add_removals(call.removes, &state->ceiling, target);
    }
    if (!call.denial && needs_approval) {
        call.approval = approvals_find_unspent(&state->approvals, params, now);
        call.denial = call.approval ? REASON_UNKNOWN : REASON_APPROVAL;
    }
    return call;
}

bool policy_lacks_new_approval(const struct task_state *task, const struct event *action,
                               const struct policy_decision *now,
                               const struct policy_decision *then)
{
    const char *request = event_text(action, FIELD_REQUEST);
    return policy_needs_approval(now) == MATCH_YES && policy_needs_approval(then) != MATCH_YES &&
           approvals_latest(&task->approvals, request) != DECISION_ALLOW;
}
