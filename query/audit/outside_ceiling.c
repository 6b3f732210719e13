/* Nothing is allowed outside the ceiling that its task was dispatched with. */
#include "query/audit/layer_request.h"

static bool has_any_grant(const struct ceiling *ceiling)
{
    for (size_t i = 0; i < ceiling->count; i++)
        if (!ceiling->grants[i].is_left_out)
            return true;
    return false;
}

static void judge(const struct audit_context *context, const struct action *action)
{
    const struct ceiling *ceiling = &context->task->ceiling;
    if (!event_has(&action->joined, FIELD_OPERATION) &&
        !event_has(&action->joined, FIELD_RESOURCE) && has_any_grant(ceiling)) {
        audit_not_checked(context, "an action names neither operation nor resource");
        return;
    }
    struct event asked;
    const enum match match = ceiling_covers_layers(ceiling, action, &asked);
    if (match == MATCH_UNKNOWN)
        audit_not_checked(context, WHY_MATCH_UNKNOWN);
    else
        audit_judged(context);
    if (match != MATCH_NO)
        return;
    const char *origin = event_text(&asked, FIELD_REDIRECT_FROM);
    audit_find_action(context, action, CITE(NULL),
                      "%s was allowed%s%s, but no grant in the task's ceiling covers it",
                      layer_request_text(context, &asked), origin ? " after a redirect from " : "",
                      origin ? origin : "");
}

static void check(const struct audit_context *context)
{
    const struct run *run = context->run;
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict != VERDICT_ALLOWED)
            continue;
        if (!ceiling_is_known(context->task)) {
            audit_not_checked(context, run->id ? WHY_NO_TEMPLATE : "an action belongs to no task");
            return;
        }
        judge(context, &run->actions[i]);
    }
}

const struct audit_rule outside_ceiling_rule = {
    .name = "outside-ceiling",
    .promise = "A grant in the task's ceiling covers every allowed action and redirect hop.",
    .fields = LAYER_REQUEST_FIELDS | FIELD_BIT(FIELD_REDIRECT_FROM),
    .check = check,
};
