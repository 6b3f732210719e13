/* Records what became of a call: its outcome, the pages that it fetched, and its release. */
#include "enforce/decided_call.h"
#include "enforce/judged_call.h"
#include "event/tools/record_count.h"

static bool fetches_page(const struct event *action)
{
    return target_fetches_page(&(struct target){ .effect = event_number(action, FIELD_EFFECT),
                                                 .resource = event_text(action, FIELD_RESOURCE),
                                                 .command = event_text(action, FIELD_COMMAND) });
}

/* The digest is that of the result, which is all that the model was shown of each page. */
static void add_evidence(struct gate *gate, struct batch *batch, const GPtrArray *actions)
{
    const struct event *first = actions->pdata[0];
    g_auto(Arena) arena = { 0 };
    for (guint i = 0; i < actions->len; i++) {
        const struct event *action = actions->pdata[i];
        if (!fetches_page(action))
            continue;
        gate_begin_event(gate, KIND_EVIDENCE, COMPONENT_HARNESS);
        gate_set_text(gate, FIELD_STATE, field_choice_name(FIELD_STATE, STATE_FETCHED));
        gate_set_text(gate, FIELD_TRUST, field_choice_name(FIELD_TRUST, TRUST_UNTRUSTED));
        gate_set_attr(gate, CONDITIONAL_ATTR, event_attr(action, CONDITIONAL_ATTR));
        struct event *evidence = gate_finish_event(gate, &arena);
        event_set_text(evidence, FIELD_REQUEST, event_text(action, FIELD_REQUEST));
        event_set_text(evidence, FIELD_ACTOR, event_text(action, FIELD_ACTOR));
        event_set_text(evidence, FIELD_RESOURCE, event_text(action, FIELD_RESOURCE));
        event_set_text(evidence, FIELD_DIGEST, event_text(first, FIELD_PAYLOAD_HMAC));
        batch_add(batch, evidence);
    }
}

static void add_release(struct gate *gate, struct batch *batch, const char *request,
                        int64_t version)
{
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_RELEASE, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_REQUEST, request);
    struct event *release = gate_finish_event(gate, &arena);
    event_set_number(release, FIELD_RATCHET, version);
    batch_add(batch, release);
}

/* A new event for each of the call's targets. They live in the arena. */
static GPtrArray *describe_settled(struct gate *gate, const struct tool_call *call,
                                   const char *request, const char *params, bool has_failed,
                                   struct bytes result, struct arena *arena)
{
    const bool is_shell = g_array_index(call->targets, struct target, 0).command != NULL;
    GPtrArray *actions =
        is_shell ? decided_call_repeat(gate, request, params, result, arena) : g_ptr_array_new();
    if (actions->len > 0)
        return actions;
    g_auto(JudgedCall) judged =
        (has_failed ? judged_call_open : judged_call_open_done)(gate, call, result);
    judged_call_list(&judged, actions, request);
    for (guint i = 0; i < actions->len; i++)
        actions->pdata[i] = event_copy(actions->pdata[i], arena);
    return actions;
}

/* A count that the arguments give was charged with the decision. */
static bool result_spends(const struct gate *gate, const struct tool_call *call,
                          const struct event *first)
{
    return template_has_budgets(gate->task.state.ceiling.template) &&
           event_has(first, FIELD_RECORDS) && record_count_of(call, (struct bytes){ 0 }) < 0;
}

void gate_settle(struct gate *gate, const struct tool_call *call,
                 const struct admitted_call *admitted, enum outcome outcome, struct bytes result)
{
    const bool has_failed = outcome == OUTCOME_FAILURE || outcome == OUTCOME_TIMEOUT;
    g_autofree char *digest = call_params_digest(gate, call);
    /* A hook knows the call by the agent's id, but it was allowed under its approval's. */
    const struct event *use = call->request && !admitted->params
                                  ? approvals_find_spent(&gate->task.state.approvals, digest)
                                  : NULL;
    const char *approved = use ? event_text(use, FIELD_REQUEST) : NULL;
    g_autofree char *params = g_strdup(use                ? event_text(use, FIELD_PARAMS)
                                       : admitted->params ? admitted->params
                                                          : digest);
    g_autofree char *request =
        redactor_clean(gate->redactor, FIELD_REQUEST, approved ? approved : admitted->request);
    g_auto(Arena) arena = { 0 };
    g_autoptr(GPtrArray) actions =
        describe_settled(gate, call, request, params, has_failed, result, &arena);
    event_set_number(actions->pdata[0], FIELD_BYTES_IN, (int64_t)result.size);
    record_count_set(actions->pdata[0], call, has_failed ? (struct bytes){ 0 } : result);
    g_autoptr(Batch) batch = batch_new();
    for (guint i = 0; i < actions->len; i++) {
        event_set_text(actions->pdata[i], FIELD_PARAMS, params);
        if (outcome)
            event_set_number(actions->pdata[i], FIELD_OUTCOME, outcome);
        else if (call->request) /* it ran, which nothing else shows where the client decided */
            event_set_number(actions->pdata[i], FIELD_DECISION, DECISION_ALLOW);
        /* The key was lost with the task, and other `params` would look like a changed input. */
        if (gate->options.enforce && gate->recorder->is_task_lost)
            event_unset(actions->pdata[i], FIELD_PARAMS);
        batch_add(batch, actions->pdata[i]);
    }
    if (!has_failed || call->has_several_commands)
        add_evidence(gate, batch, actions);
    if (admitted->released)
        add_release(gate, batch, request, admitted->released);
    gate_record_outcome(gate, &batch, result_spends(gate, call, actions->pdata[0]));
}
