#include "enforce/mcp/mcp_retry.h"

#include "enforce/conversation/gate_tasks.h"
#include "enforce/judged_call.h"

/* The call's own transition does not stop it. */
static bool still_covers(const struct policy_decision *decision, bool has_turned_since)
{
    if (decision->removed || decision->may_be_removed)
        return !has_turned_since && !decision->denied;
    return decision->allowed == MATCH_YES;
}

static bool may_go_on(const struct judged_call *judged, const struct mcp_call *call)
{
    const struct task_state *task = &judged->gate->task.state;
    const GPtrArray *removes = judged->decision.removes;
    const char *approved = call->admitted.params;
    bool may_run = (!removes || removes->len == 0) &&
                   approvals_latest(&task->approvals, call->admitted.request) != DECISION_DENY &&
                   (!approved || g_str_equal(approved, judged->placed_params));
    for (guint i = 0; i < judged->count; i++)
        may_run &= still_covers(&judged->targets[i].decision, task->ratchet > call->ratchet);
    return may_run;
}

/* Events that report the call's action again, with no decision, and with `added` more bytes sent.
 * These are charged once to each of the `rules`, which may be NULL. The caller frees the array. */
static GPtrArray *describe_progress(struct judged_call *judged, const struct mcp_call *call,
                                    size_t added, GStrv rules)
{
    GPtrArray *events = g_ptr_array_new();
    judged_call_list(judged, events, call->admitted.request);
    event_set_number(events->pdata[0], FIELD_BYTES_OUT,
                     (int64_t)(call->call.arguments.json.size + call->call.input_bytes + added));
    g_autofree char *amount = g_strdup_printf("%zu", added);
    g_autoptr(GHashTable) charged = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < events->len; i++) {
        while (rules && *rules && (!**rules || !g_hash_table_add(charged, *rules)))
            rules++;
        event_append_attr(events->pdata[i], ADDED_BYTES_ATTR, amount, &judged->arena);
        event_append_attr(events->pdata[i], CHARGED_TO_ATTR, rules ? *rules : NULL, &judged->arena);
        if (call->admitted.params)
            event_set_text(events->pdata[i], FIELD_PARAMS, call->admitted.params);
    }
    return events;
}

struct retry {
    const struct mcp_call *call;
    size_t input_bytes;
    bool may_run;
};

static bool judge_retry(struct gate *gate, struct batch *batch, void *context,
                        GError **error G_GNUC_UNUSED)
{
    struct retry *retry = context;
    const struct mcp_call *call = retry->call;
    const struct task_state *task = &gate->task.state;
    g_auto(JudgedCall) judged = judged_call_open(gate, &call->call, (struct bytes){ 0 });
    judged_call_decide(&judged, gate->view.obstacle);
    retry->may_run = !gate->options.enforce || may_go_on(&judged, call);
    if (!retry->may_run || (retry->input_bytes == 0 && !call->admitted.params))
        return true;
    g_auto(GStrv) rules =
        call->admitted.rules ? g_strdupv(call->admitted.rules) : judged_call_rules(&judged);
    g_auto(JudgedCall) report = judged_call_open(gate, &call->call, (struct bytes){ 0 });
    g_autoptr(GPtrArray) events = describe_progress(&report, call, retry->input_bytes, rules);
    retry->may_run = !gate->options.enforce ||
                     spending_has_room(task->spending, &task->ceiling,
                                       (const struct event *const *)events->pdata, events->len);
    for (guint i = 0; retry->may_run && i < events->len; i++)
        batch_add(batch, events->pdata[i]);
    return true;
}

size_t mcp_retry_input_bytes(struct node request)
{
    const struct node input = node_get(request, "params.inputResponses");
    return node_exists(input) ? input.json.size : 0;
}

bool mcp_retry_admit(struct gate *gate, struct mcp_call *call, struct node request)
{
    struct retry retry = { call, .input_bytes = mcp_retry_input_bytes(request) };
    const bool is_recorded = gate_decide(gate, judge_retry, &retry, NULL);
    if (gate->options.enforce && !(is_recorded && retry.may_run))
        return false;
    if (!is_recorded)
        gate_note_loss(gate);
    call->call.input_bytes += retry.input_bytes;
    return true;
}

void mcp_retry_note_wait(struct gate *gate, const struct mcp_call *call)
{
    if (!call->admitted.params)
        return;
    gate_switch_task(gate, call->task);
    g_auto(JudgedCall) report = judged_call_open(gate, &call->call, (struct bytes){ 0 });
    g_autoptr(GPtrArray) events = describe_progress(&report, call, 0, NULL);
    g_autoptr(Batch) batch = batch_new();
    for (guint i = 0; i < events->len; i++) {
        event_append_attr(events->pdata[i], AWAITS_ATTR, "input", &report.arena);
        batch_add(batch, events->pdata[i]);
    }
    gate_record(gate, &batch);
}
