#include "enforce/mcp/mcp_retry.h"

#include "enforce/judged_call.h"

/* The call's own transition does not stop it. */
static bool still_covers(const struct policy_decision *decision, bool has_turned_since)
{
    if (decision->removed || decision->may_be_removed)
        return !has_turned_since && !decision->denied;
    return decision->allowed == MATCH_YES;
}

struct retry {
    const struct mcp_call *call;
    bool may_run;
};

static bool judge_retry(struct gate *gate, struct batch *batch G_GNUC_UNUSED, void *context,
                        GError **error G_GNUC_UNUSED)
{
    struct retry *retry = context;
    const struct mcp_call *call = retry->call;
    const struct task_state *task = &gate->task.state;
    g_auto(JudgedCall) judged = judged_call_open(gate, &call->call, (struct bytes){ 0 });
    judged_call_decide(&judged, gate->view.obstacle);
    const GPtrArray *removes = judged.decision.removes;
    retry->may_run = (!removes || removes->len == 0) &&
                     approvals_latest(&task->approvals, call->admitted.request) != DECISION_DENY;
    for (guint i = 0; i < judged.count; i++)
        retry->may_run &= still_covers(&judged.targets[i].decision, task->ratchet > call->ratchet);
    return true;
}

bool mcp_retry_may_run(struct gate *gate, const struct mcp_call *call)
{
    if (!gate->options.enforce)
        return true;
    struct retry retry = { .call = call };
    return gate_decide(gate, judge_retry, &retry, NULL) && retry.may_run;
}
