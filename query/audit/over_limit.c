/* No task uses a grant beyond its budget. */
#include "query/audit/layer_request.h"
#include "query/run_spending.h"

#include <inttypes.h>

static void report(const struct audit_context *context, const struct action *action,
                   const struct budget_verdict *verdict)
{
    if (verdict->total == 0) {
        audit_find_action(context, action, CITE(NULL),
                          "%s was allowed in a line that repeats it without a count, which the "
                          "max_uses of the grant \"%s\" does not cover",
                          layer_request_text(context, &action->joined), verdict->grant->id);
        return;
    }
    audit_find_action(
        context, action, CITE(NULL),
        "%s was allowed%s, and the task's total under the grant \"%s\" came to %" PRId64
        ", where its %s is %" PRId64,
        layer_request_text(context, &action->joined), offline_words(action), verdict->grant->id,
        verdict->total, measure_key(verdict->measure), verdict->grant->budget.of[verdict->measure]);
}

static void judge(const struct audit_context *context, const struct action *action,
                  const struct budget_verdict *verdict)
{
    if (verdict->standing == BUDGET_KEPT)
        audit_judged(context);
    else if (verdict->standing == BUDGET_UNSURE_MATCH)
        audit_not_checked(context, WHY_MATCH_UNKNOWN);
    else if (verdict->standing == BUDGET_UNSURE_LAYERS)
        audit_not_checked(context, "a budget is passed only by adding up layers that share no "
                                   "request, or reuse one, and so may have seen the same calls");
    else if (action->verdict == VERDICT_UNDECIDED)
        audit_not_checked(context, "a call would pass a budget, but nothing says that it ran");
    else
        report(context, action, verdict);
}

static void check(const struct audit_context *context)
{
    const struct run *run = context->run;
    const struct ceiling *ceiling = &context->task->ceiling;
    if (!template_has_budgets(ceiling->template))
        return;
    struct run_spending *spending = run_spending_new(
        (struct run_spending_options){ run, context->task, ceiling->template, .follows_rules = true,
                                       .skew = context->skew },
        context->arena);
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++) {
        if (action->verdict == VERDICT_DENIED || action->is_imported)
            continue;
        const struct budget_verdict verdict = run_spending_add(spending, ceiling, action);
        if (verdict.grant && grant_has_budget(verdict.grant))
            judge(context, action, &verdict);
    }
}

/* audit_run() adds RUN_SPENDING_FIELDS only if some template has a budget. */
const struct audit_rule over_limit_rule = {
    .name = "over-limit",
    .promise = "No task passes a grant's max_uses, max_records or max_bytes_out.",
    .check = check,
};
