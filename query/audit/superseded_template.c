/* A narrower version protects nothing while tasks are still dispatched with the old one. */
#include "query/audit/layer_request.h"

#include <inttypes.h>

/* Whether only the newer version wanted an approval, and there was none. */
static bool skips_approval(const struct task_state *task, const struct ceiling *newer,
                           const struct action *action)
{
    const struct request request = request_of(&action->joined, newer->folders);
    const struct moment moment = moment_as_dispatched(action);
    const struct policy_decision now = policy_decide(newer, &request, moment);
    const struct policy_decision then = policy_decide(&task->ceiling, &request, moment);
    return policy_lacks_new_approval(task, &action->joined, &now, &then);
}

static void judge(const struct audit_context *context, const struct ceiling *newer,
                  const struct action *action)
{
    struct event asked = action->joined;
    const enum match match = ceiling_decide_layers(newer, action, &asked).allowed;
    if (match == MATCH_UNKNOWN)
        audit_not_checked(context, WHY_MATCH_UNKNOWN);
    const bool is_unapproved = match == MATCH_YES && skips_approval(context->task, newer, action);
    if (match == MATCH_NO || is_unapproved)
        audit_find_action(context, action, CITE(context->task->dispatch),
                          "%s was allowed under version %" PRId64 ", but version %" PRId64
                          " was registered before the task started, and does not grant it%s",
                          layer_request_text(context, &asked),
                          context->task->ceiling.template->version, newer->template->version,
                          is_unapproved ? " without an approval" : "");
}

static void check(const struct audit_context *context)
{
    if (!context->task->ceiling.template)
        return;
    audit_judged(context);
    const struct template *current = task_superseding_template(context->task, context->registry);
    if (!current)
        return;
    struct ceiling newer = ceiling_at_dispatch(current, NULL, context->arena);
    newer.folders = context->task->ceiling.folders;
    for (size_t i = 0; i < context->run->action_count; i++) {
        const struct action *action = &context->run->actions[i];
        if (action_used_ceiling(context->task, action) &&
            (event_has(&action->joined, FIELD_OPERATION) ||
             event_has(&action->joined, FIELD_RESOURCE)))
            judge(context, &newer, action);
    }
}

const struct audit_rule superseded_template_rule = {
    .name = "superseded-template",
    .promise =
        "A task that starts after a new version is allowed nothing that the version took away.",
    .fields = LAYER_REQUEST_FIELDS | (APPROVAL_FIELDS & ~LAYER_REQUEST_FIELDS),
    .check = check,
};
