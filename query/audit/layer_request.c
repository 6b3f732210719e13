#include "query/audit/layer_request.h"

#include "policy/budget/grant_choice.h"

bool action_used_ceiling(const struct task_state *task, const struct action *action)
{
    return action->verdict == VERDICT_ALLOWED &&
           (!action->is_imported || (task->dispatch && event_is_imported(task->dispatch)));
}

struct event layer_request(const struct action *action, const struct event *event)
{
    const field_set names = FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |
                            FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT) |
                            FIELD_BIT(FIELD_COMMAND);
    struct event request = *event;
    FOR_EACH_FIELD(id, names & action->joined.present & ~event->present)
        event_set(&request, id, action->joined.values[id]);
    if (shell_part_of(&action->joined) == PART_BUILTINS)
        event_unset(&request, FIELD_EFFECT);
    if (event_has(&action->joined, FIELD_ATTRS) &&
        events_agree(&request, &action->joined, FIELD_BIT(FIELD_RESOURCE)))
        event_set(&request, FIELD_ATTRS, action->joined.values[FIELD_ATTRS]);
    return request;
}

static char *request_text(const struct event *request)
{
    const char *tool = event_text(request, FIELD_OPERATION);
    const char *operation = tool ? tool : "a request";
    const char *resource = event_text(request, FIELD_RESOURCE);
    const char *command = event_text(request, FIELD_COMMAND);
    const enum shell_part part = shell_part_of(request);
    if (part == PART_UNREADABLE)
        return g_strconcat(operation, " with a part that cannot be read", NULL);
    if (part == PART_PROGRAM && command && !(resource && strchr(resource, '/')))
        return g_strdup_printf("%s running \"%s\"", operation, command);
    if (command && resource)
        return g_strdup_printf("%s running \"%s\" on %s", operation, command, resource);
    return g_strconcat(operation, resource ? " on " : NULL, resource, NULL);
}

const char *layer_request_text(const struct audit_context *context, const struct event *request)
{
    g_autofree char *text = request_text(request);
    return arena_strdup(context->arena, text);
}

const char *offline_words(const struct action *action)
{
    for (size_t i = 0; i < action->event_count; i++)
        if (event_is_offline(action->events[i]))
            return " without the collector";
    return "";
}

bool ceiling_is_known(const struct task_state *task)
{
    return task->ceiling.template || (task->start && event_has(task->start, FIELD_GRANTS) &&
                                      !event_next_item(task->start, FIELD_GRANTS, NULL));
}

const struct grant *grant_named_by(const struct task_state *task, const struct event *event)
{
    const struct request request = request_of(event, task->ceiling.folders);
    const struct grant *grant = grant_named_in(&task->ceiling, event, &request);
    return grant && grant_covers(grant, &request) == MATCH_YES ? grant : NULL;
}

static bool is_worse(const struct policy_decision *left, const struct policy_decision *right)
{
    return left->allowed == right->allowed ? left->denied > right->denied
                                           : left->allowed < right->allowed;
}

struct policy_decision ceiling_decide_layers(const struct ceiling *ceiling,
                                             const struct action *action, struct event *asked)
{
    struct policy_decision worst = { .allowed = MATCH_YES };
    const struct event *previous = NULL;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (!layer_lets_through(action, event) || (previous && requests_are_same(previous, event)))
            continue;
        previous = event;
        const struct event layer = layer_request(action, event);
        const struct request request = request_of(&layer, ceiling->folders);
        const struct policy_decision decision =
            policy_decide(ceiling, &request, moment_as_dispatched(action));
        if (is_worse(&decision, &worst)) {
            worst = decision;
            *asked = layer;
        }
    }
    return worst;
}
