/* A task's ceiling, and the rule that nothing is allowed outside it. */
#include "query/audit/ceiling.h"

struct ceiling task_ceiling(const struct audit_context *context)
{
    const struct event *start = context->run->start;
    const struct template *template = context->template;
    const bool is_listed = start && event_has(start, FIELD_GRANTS);
    if (!template)
        return (struct ceiling){ .is_known =
                                     is_listed && !event_next_item(start, FIELD_GRANTS, NULL) };

    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    if (is_listed)
        FOR_EACH_ITEM(id, start, FIELD_GRANTS)
            g_hash_table_add(listed, (gpointer)template_grant(template, id));
    struct ceiling ceiling = {
        .grants = arena_new(context->arena, const struct grant *, template->grant_count),
        .is_known = true,
    };
    for (size_t i = 0; i < template->grant_count; i++)
        if (!is_listed || g_hash_table_contains(listed, &template->grants[i]))
            ceiling.grants[ceiling.count++] = &template->grants[i];
    return ceiling;
}

struct ceiling ceiling_used_by(struct ceiling ceiling, const struct event *event)
{
    const char *rule = event_text(event, FIELD_RULE);
    for (size_t i = 0; rule && i < ceiling.count; i++) {
        if (strcmp(ceiling.grants[i]->id, rule) != 0)
            continue;
        const struct request request = request_of(event);
        if (grant_covers(ceiling.grants[i], &request) == MATCH_YES)
            return (struct ceiling){ .grants = &ceiling.grants[i], .count = 1, .is_known = true };
    }
    return ceiling;
}

bool event_refuses(const struct event *event)
{
    return event_is_denied(event) && event_number(event, FIELD_OUTCOME) != OUTCOME_SUCCESS;
}

struct event account_of(const struct action *action, const struct event *event)
{
    const field_set names = FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |
                            FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT);
    struct event account = *event;
    FOR_EACH_FIELD(id, names & action->joined.present & ~event->present)
        event_set(&account, id, action->joined.values[id]);
    return account;
}

const char *account_words(const struct audit_context *context, const struct event *account)
{
    const char *operation = event_text(account, FIELD_OPERATION);
    const char *resource = event_text(account, FIELD_RESOURCE);
    g_autofree char *words =
        g_strconcat(operation ? operation : "a request", resource ? " on " : NULL, resource, NULL);
    return arena_strdup(context->arena, words);
}

static enum match ceiling_covers(struct ceiling ceiling, const struct event *account)
{
    const struct request request = request_of(account);
    enum match best = MATCH_NO;
    for (size_t i = 0; i < ceiling.count && best != MATCH_YES; i++) {
        const enum match match = grant_covers(ceiling.grants[i], &request);
        best = MAX(best, match);
    }
    return best;
}

static void judge(const struct audit_context *context, struct ceiling ceiling,
                  const struct action *action)
{
    if (ceiling.count > 0 && !event_has(&action->joined, FIELD_OPERATION) &&
        !event_has(&action->joined, FIELD_RESOURCE)) {
        audit_not_checked(context, "an action names neither operation nor resource");
        return;
    }
    bool is_sure = true;
    const struct event *previous = NULL;
    for (size_t i = 0; i < action->event_count; i++) {
        if (event_refuses(action->events[i]) ||
            (previous && requests_are_same(previous, action->events[i])))
            continue;
        previous = action->events[i];
        const struct event account = account_of(action, action->events[i]);
        const enum match match = ceiling_covers(ceiling, &account);
        is_sure = is_sure && match == MATCH_YES;
        if (match != MATCH_NO)
            continue;
        const char *origin = event_text(&account, FIELD_REDIRECT_FROM);
        audit_judged(context);
        audit_find_action(context, action, CITE(NULL),
                          "%s was allowed%s%s, but no grant in the task's ceiling covers it",
                          account_words(context, &account), origin ? " after a redirect from " : "",
                          origin ? origin : "");
        return;
    }
    if (is_sure)
        audit_judged(context);
    else
        audit_not_checked(context, WHY_MATCH_UNKNOWN);
}

static void check(const struct audit_context *context)
{
    const struct run *run = context->run;
    const struct ceiling ceiling = task_ceiling(context);
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict != VERDICT_ALLOWED)
            continue;
        if (!ceiling.is_known) {
            audit_not_checked(context, run->id ? WHY_NO_TEMPLATE : "an action belongs to no task");
            return;
        }
        judge(context, ceiling, &run->actions[i]);
    }
}

const struct audit_rule outside_ceiling_rule = {
    .name = "outside-ceiling",
    .promise = "A grant in the task's ceiling covers every allowed action and redirect hop.",
    .fields = CEILING_FIELDS | FIELD_BIT(FIELD_REDIRECT_FROM),
    .check = check,
};
