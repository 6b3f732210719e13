#include "policy/budget/grant_choice.h"

static enum approval_need approval_needed(const struct policy_decision *decision)
{
    if (decision->without_approval == MATCH_YES)
        return APPROVAL_NONE;
    return policy_user_may_approve(decision) ? APPROVAL_USER : APPROVAL_APPROVER;
}

const struct grant *grant_to_charge(const struct ceiling *ceiling, const struct request *request,
                                    struct moment moment, cost_finder *find_cost, void *context)
{
    const struct policy_decision begun = policy_decision_begin(ceiling, request, moment);
    const struct grant *best = NULL;
    unsigned best_rank = UINT_MAX;
    for (size_t i = 0; i < ceiling->count && best_rank > 0; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        struct policy_decision alone = begun;
        policy_decision_add(&alone, ceiling, grant, grant_covers(grant, request), request, moment);
        if (!alone.covering)
            continue;
        const enum approval_need approval = approval_needed(&alone);
        const enum cost cost = find_cost(grant, approval, context);
        const unsigned rank = (cost > COST_FITS ? 100U : 0U) + 10U * approval + cost;
        best = rank < best_rank ? grant : best;
        best_rank = MIN(best_rank, rank);
    }
    return best;
}

const struct grant *grant_named_in(const struct ceiling *ceiling, const struct event *event,
                                   const struct request *request)
{
    const char *rule = ceiling->template ? event_text(event, FIELD_RULE) : NULL;
    const struct grant *grant = rule ? template_grant(ceiling->template, rule) : NULL;
    return grant && !ceiling_status(ceiling, grant)->is_left_out &&
                   grant_covers(grant, request) != MATCH_NO
               ? grant
               : NULL;
}
