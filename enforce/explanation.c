#include "enforce/explanation.h"

#include "enforce/refusal.h"
#include "enforce/remote/kept_state.h"

static bool read_log(struct gate *gate, GError **error)
{
    const char *folder = gate->options.outbox.folder;
    if (gate->options.outbox.url)
        return kept_state_read(&gate->options.outbox, &gate->task, error);
    if (!store_exists(folder)) {
        gate->task.registry = registry_new();
        return true;
    }
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    return store && live_task_refresh(&gate->task, store, error);
}

static bool check_known(const struct gate *gate, const char *name, GError **error)
{
    if (!gate->options.outbox.url)
        return registry_versions(gate->task.registry, name, error) != NULL;
    return registry_versions(gate->task.registry, name, NULL) ||
           fail(error, ERROR_USAGE,
                "this machine has no copy of the template \"%s\" yet. If the collector has it, "
                "the harness fetches it at its first call",
                name);
}

/* The state borrows the start, which lives in the arena. */
static bool imagine_start(struct gate *gate, const struct template *draft, struct arena *arena,
                          GError **error)
{
    struct live_task *task = &gate->task;
    const char *name = gate->options.template;
    if (!draft && name && !check_known(gate, name, error))
        return false;
    const struct template *template = draft  ? draft
                                      : name ? registry_find_at(task->registry, name, INT64_MAX)
                                             : NULL;
    gate->options.template = template ? template->name : NULL;
    gate_begin_start(gate);
    const struct event *start = gate_finish_event(gate, arena);
    task_state_fold(&task->state, &start, 1, task->registry);
    task->state.ceiling = ceiling_at_dispatch(template, start, &task->state.memory);
    task->state.ceiling.registry = task->registry;
    task->state.deadline = INT64_MAX;
    return true;
}

static const char *verdict_of_part(const struct judged_call *judged, guint index, bool has_template)
{
    const struct policy_decision *decision = &judged->targets[index].decision;
    const bool is_over_budget = judged->decision.denial == REASON_LIMIT &&
                                judged->decision.culprit == &judged->targets[index];
    if (decision->denied || is_over_budget || (has_template && decision->allowed != MATCH_YES))
        return "deny";
    if (policy_needs_approval(decision) == MATCH_NO)
        return "allow";
    return policy_user_may_approve(decision) ? "ask" : "approval";
}

static json_t *explain_part(const struct judged_call *judged, guint index)
{
    const struct event *event = judged->events[index];
    const struct policy_decision *decision = &judged->targets[index].decision;
    const struct template *template = judged->gate->task.state.ceiling.template;
    json_t *part = json_pack(
        "{ss* ss* ss* ss* ss* ss* ss*}", "effect",
        field_choice_name(FIELD_EFFECT, event_number(event, FIELD_EFFECT)), "resource",
        event_text(event, FIELD_RESOURCE), "recipient", event_text(event, FIELD_RECIPIENT),
        "command", event_text(event, FIELD_COMMAND), "named_as", event_attr(event, NAMED_AS_ATTR),
        "targets", event_attr(event, TARGETS_ATTR), "unreadable",
        event_attr(event, UNREADABLE_ATTR));
    if (judged->obstacle || judged->decision.denial == REASON_EXPIRED)
        return part;
    const struct grant *grant = decision->allowed == MATCH_YES ? decision->grant : NULL;
    const struct grant *rule = decision->denial ? decision->denial : grant;
    template = decision->denial ? decision->denied_in : template;
    json_object_update_new(part, json_pack("{ss ss* ss*}", "decision",
                                           verdict_of_part(judged, index, template != NULL), "rule",
                                           rule ? rule->id : NULL, "template",
                                           rule ? template->name : NULL));
    return part;
}

static void add_verdict(json_t *explanation, const struct judged_call *judged)
{
    const struct call_decision *decision = &judged->decision;
    const struct event *culprit = decision->culprit ? decision->culprit->action : NULL;
    g_autofree char *message = decision->denial      ? refusal_text(judged, NULL)
                               : decision->asks_user ? question_text(judged)
                                                     : NULL;
    const char *verdict = decision->denial ? "deny" : decision->asks_user ? "ask" : "allow";
    json_object_update_new(explanation,
                           json_pack("{ss ss* ss* ss*}", "decision", verdict, "reason",
                                     field_choice_name(FIELD_REASON, decision->denial), "rule",
                                     culprit ? event_text(culprit, FIELD_RULE) : NULL, "message",
                                     message));
}

static json_t *explain_judged(const struct judged_call *judged)
{
    const struct task_state *task = &judged->gate->task.state;
    const struct template *template = task->ceiling.template;
    json_t *explanation = json_object();
    add_verdict(explanation, judged);
    if (template)
        json_object_update_new(explanation, json_pack("{ss sI}", "template", template->name,
                                                      "version", (json_int_t) template->version));
    json_t *parts = json_array();
    for (guint i = 0; i < judged->count; i++)
        if (judged_call_shows(judged, i) || judged->decision.culprit == &judged->targets[i])
            json_array_append_new(parts, explain_part(judged, i));
    json_t *removes = json_array();
    for (guint i = 0; judged_call_turns_ratchet(judged) && i < judged->decision.removes->len; i++)
        json_array_append_new(
            removes, json_string(((const struct grant *)judged->decision.removes->pdata[i])->id));
    json_object_update_new(explanation, json_pack("{ss* ss* ss* so so}", "operation",
                                                  event_text(judged->events[0], FIELD_OPERATION),
                                                  "home", event_attr(task->start, HOME_ATTR),
                                                  "project", event_attr(task->start, PROJECT_ATTR),
                                                  "parts", parts, "removes", removes));
    return explanation;
}

json_t *explain_call(const struct gate_options *options, const struct template *draft,
                     const struct tool_call *call, GError **error)
{
    g_auto(Arena) arena = { 0 };
    g_autofree char *new_task = g_uuid_string_random();
    struct gate_options own = *options;
    own.task = options->task ? options->task : new_task;
    own.enforce = false; /* so that a task without a template meets only the baselines */
    if (options->task)
        own.template = own.principal = NULL;
    g_autoptr(Gate) gate = g_new0(struct gate, 1);
    if (!gate_init(gate, &own, &(struct digest_key){ 0 }, error) || !read_log(gate, error) ||
        (!options->task && !imagine_start(gate, draft, &arena, error)))
        return NULL;
    if (!gate->task.state.start) {
        fail(error, ERROR_USAGE, "no task \"%s\" has started; see aalog tasks", gate->task_id);
        return NULL;
    }
    g_auto(JudgedCall) judged = judged_call_open(gate, call, (struct bytes){ 0 });
    judged_call_decide(&judged, NULL);
    return explain_judged(&judged);
}
