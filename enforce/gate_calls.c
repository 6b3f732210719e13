/* Records each call's decision, and any ratchet transition. */
#include "enforce/judged_call.h"
#include "enforce/refusal.h"

static void set_all(struct judged_call *judged, enum field_id id, struct value value)
{
    for (guint i = 0; i < judged->count; i++)
        event_set(judged->events[i], id, value);
}

static void set_choice(struct judged_call *judged, enum field_id id, int64_t choice)
{
    if (choice != 0)
        set_all(judged, id, (struct value){ .number = choice });
}

static void append_attr(struct judged_call *judged, const char *name, const char *value)
{
    for (guint i = 0; i < judged->count; i++)
        event_append_attr(judged->events[i], name, value, &judged->arena);
}

static void add_actions(struct batch *batch, struct judged_call *judged, const char *request)
{
    g_autoptr(GPtrArray) actions = g_ptr_array_new();
    judged_call_list(judged, actions, request);
    for (guint i = 0; i < actions->len; i++)
        batch_add(batch, actions->pdata[i]);
}

/* Without enforcement, the events say what it would have done. */
static void mark_unenforced(struct judged_call *judged)
{
    const struct call_decision *decision = &judged->decision;
    if (decision->denial) {
        append_attr(judged, WOULD_DENY_ATTR, field_choice_name(FIELD_REASON, decision->denial));
    } else if (judged_call_turns_ratchet(judged)) {
        const struct grant *first = judged->gate->task.state.ceiling.template->grants;
        g_autoptr(GString) positions = g_string_new(NULL);
        for (guint i = 0; i < decision->removes->len; i++)
            g_string_append_printf(positions, "%s%td", i > 0 ? " " : "",
                                   (const struct grant *)decision->removes->pdata[i] - first);
        append_attr(judged, WOULD_REMOVE_ATTR, positions->str);
    }
}

/* This is where a harness's ratchet turns: in the same commit as the call that fires it (G2). A
 * call that is left to its user has no decision yet, and turns it all the same. */
static void add_decision(struct batch *batch, struct judged_call *judged,
                         struct admitted_call *admitted)
{
    const struct call_decision *decision = &judged->decision;
    set_all(judged, FIELD_RATCHET, (struct value){ .number = judged->gate->task.state.ratchet });
    if (decision->asks_user) {
        append_attr(judged, ASKED_ATTR, "user");
        admitted->question = question_text(judged);
    } else {
        set_choice(judged, FIELD_DECISION, decision->denial ? DECISION_DENY : DECISION_ALLOW);
    }
    set_choice(judged, FIELD_REASON, decision->denial);
    add_actions(batch, judged, admitted->request);
    if (decision->denial)
        admitted->refusal = refusal_text(judged, admitted->request);
    else if (judged_call_turns_ratchet(judged))
        admitted->released =
            gate_add_transition(judged->gate, batch, decision->removes, admitted->request);
}

void gate_note_denial(struct gate *gate, const struct tool_call *call, const char *request)
{
    g_auto(JudgedCall) judged = judged_call_open(gate, call, (struct bytes){ 0 });
    set_choice(&judged, FIELD_DECISION, DECISION_DENY);
    set_choice(&judged, FIELD_REASON, REASON_OTHER);
    g_autofree char *clean = redactor_clean(gate->redactor, FIELD_REQUEST, request);
    g_autoptr(Batch) batch = batch_new();
    add_actions(batch, &judged, clean);
    gate_record(gate, &batch);
}

static void set_operation(struct judged_call *judged, const char *operation)
{
    for (guint i = 0; i < judged->count; i++)
        event_set_text(judged->events[i], FIELD_OPERATION, operation);
}

static bool meets_deny(const struct judged_call *judged)
{
    const struct ceiling *ceiling = &judged->gate->task.state.ceiling;
    for (guint i = 0; i < judged->count; i++) {
        const struct request request = request_of(judged->events[i], ceiling->folders);
        if (policy_forbids(ceiling, &request))
            return true;
    }
    return false;
}

/* A `deny` holds under either name. */
static void decide_as(struct judged_call *judged, const char *operation, const char *ruled_out)
{
    const char *recorded = event_text(judged->events[0], FIELD_OPERATION);
    const bool is_renamed = operation && !g_str_equal(operation, judged->call->operation);
    if (is_renamed && !meets_deny(judged))
        set_operation(judged, operation);
    judged_call_decide(judged, ruled_out);
    set_operation(judged, recorded);
}

/* `pending` counts the transitions that the state is about to get. */
static int64_t basis_of(const struct live_task *task, guint pending)
{
    const struct task_state *state = &task->state;
    const int64_t now = g_get_real_time();
    if (!task_is_running(state, now))
        return 0;
    g_autoptr(GString) rights = g_string_new(NULL);
    g_string_printf(rights, "%d %" G_GINT64_FORMAT " %u", event_component(state->start),
                    event_time(state->start), state->transitions->len + pending);
    size_t position = 0;
    for (const struct template *baseline;
         (baseline = registry_next_baseline(task->registry, now, &position)) != NULL;)
        g_string_append_printf(rights, " %s %" G_GINT64_FORMAT, baseline->name, baseline->version);
    return (int64_t)g_str_hash(rights->str) + 1;
}

static bool find_basis(struct gate *gate, struct batch *batch G_GNUC_UNUSED, void *basis,
                       GError **error G_GNUC_UNUSED)
{
    *(int64_t *)basis = gate->view.obstacle ? 0 : basis_of(&gate->task, 0);
    return true;
}

int64_t gate_basis(struct gate *gate)
{
    int64_t basis = 0;
    return gate_decide(gate, find_basis, &basis, NULL) ? basis : 0;
}

struct admission {
    const struct tool_call *call;
    const char *operation, *ruled_out;
    struct admitted_call admitted;
};

static char *new_request(struct gate *gate, const char *known)
{
    return known ? redactor_clean(gate->redactor, FIELD_REQUEST, known) : g_uuid_string_random();
}

static struct judged_call judge(struct gate *gate, const struct admission *admission)
{
    const struct tool_call *call = admission->call;
    const bool is_barred = gate->options.enforce && gate->view.obstacle;
    struct judged_call judged = judged_call_open(gate, call, call->arguments.json);
    decide_as(&judged, admission->operation,
              is_barred ? gate->view.obstacle : admission->ruled_out);
    if (!gate->view.is_offline || !judged.decision.approval || judged.decision.denial)
        return judged;
    judged_call_clear(&judged);
    judged = judged_call_open(gate, call, call->arguments.json);
    decide_as(&judged, admission->operation,
              "the collector is away, and only it can tell that the approval is still unused");
    return judged;
}

static bool decide_call(struct gate *gate, struct batch *batch, void *context,
                        GError **error G_GNUC_UNUSED)
{
    struct admission *admission = context;
    const struct tool_call *call = admission->call;
    struct admitted_call *admitted = &admission->admitted;
    g_auto(JudgedCall) judged = judge(gate, admission);
    const char *approval = judged.decision.approval;
    admitted_call_clear(admitted);
    *admitted =
        (struct admitted_call){ .request = new_request(gate, approval ? approval : call->request) };
    admitted->params = approval && gate->options.enforce ? g_strdup(judged.placed_params) : NULL;
    admitted->rules = judged_call_rules(&judged);
    if (gate->options.enforce) {
        add_decision(batch, &judged, admitted);
    } else {
        mark_unenforced(&judged);
        /* Under a hook, the agent's own permissions have yet to decide. */
        set_choice(&judged, FIELD_DECISION, call->request ? DECISION_UNKNOWN : DECISION_ALLOW);
        add_actions(batch, &judged, admitted->request);
    }
    admitted->basis = basis_of(&gate->task, admitted->released ? 1 : 0);
    return true;
}

/* `cause` is NULL unless it is the collector's. */
static void refuse_unconfirmed(struct gate *gate, const struct tool_call *call,
                               struct admitted_call *admitted, const GError *cause)
{
    g_clear_pointer(&admitted->question, g_free);
    admitted->refusal =
        cause ? g_strconcat(GATE_TROUBLE_REFUSAL " Cause: ", cause->message, ".", NULL)
              : g_strdup(GATE_TROUBLE_REFUSAL);
    /* An `allow` may have been stored all the same. */
    gate_note_denial(gate, call, admitted->request);
}

struct admitted_call gate_admit(struct gate *gate, const struct tool_call *call,
                                const char *ruled_out)
{
    return gate_admit_as(gate, call, NULL, ruled_out);
}

struct admitted_call gate_admit_as(struct gate *gate, const struct tool_call *call,
                                   const char *operation, const char *ruled_out)
{
    const bool enforce = gate->options.enforce;
    struct admission admission = { call, operation, ruled_out, .admitted = { 0 } };
    struct admitted_call *admitted = &admission.admitted;
    g_autoptr(GError) error = NULL;
    const enum commit result = gate_commit(gate, enforce, decide_call, &admission, &error);
    gate_report(gate, error);
    if (!admitted->request)
        admitted->request = new_request(gate, call->request);
    if (result != COMMIT_DONE && enforce && !admitted->refusal)
        refuse_unconfirmed(gate, call, admitted, result == COMMIT_QUEUED ? error : NULL);
    else if (result == COMMIT_FAILED)
        gate_note_loss(gate);
    gate_deliver(gate);
    return *admitted;
}

/* The grants that the call takes from this ceiling. */
static GPtrArray *find_removals(struct gate *gate, const struct tool_call *call,
                                const struct ceiling *ceiling)
{
    g_auto(JudgedCall) judged = judged_call_open(gate, call, (struct bytes){ 0 });
    judged_call_add_mentions(&judged);
    GPtrArray *removes = g_ptr_array_new();
    for (guint i = 0; ceiling->template && i < judged.count; i++)
        policy_add_removals(removes, ceiling, &judged.targets[i]);
    return removes;
}

/* Whether the call fires no rule of the task's template, whatever has been removed since. */
static bool is_harmless(struct gate *gate, const struct tool_call *call)
{
    const struct task_state *task = &gate->task.state;
    if (!task->ceiling.template || task->ceiling.template->rule_count == 0)
        return task->ceiling.template != NULL;
    g_auto(Arena) arena = { 0 };
    const struct ceiling whole = ceiling_at_dispatch(task->ceiling.template, task->start, &arena);
    g_autoptr(GPtrArray) removes = find_removals(gate, call, &whole);
    return removes->len == 0;
}

struct turn {
    const struct tool_call *call;
    const char *request;
};

/* A transition that only this machine knows of does not bind the other points yet. */
static bool add_turn(struct gate *gate, struct batch *batch, void *context, GError **error)
{
    const struct turn *turn = context;
    g_autoptr(GPtrArray) removes = find_removals(gate, turn->call, &gate->task.state.ceiling);
    if (removes->len > 0)
        gate_add_transition(gate, batch, removes, turn->request);
    return removes->len > 0 || !gate->view.is_cut_off ||
           fail(error, ERROR_FAILED, "%s", gate->view.obstacle);
}

bool gate_turn_ratchet(struct gate *gate, const struct tool_call *call, const char *request,
                       GError **error)
{
    return !gate->options.enforce || is_harmless(gate, call) ||
           gate_decide(gate, add_turn, &(struct turn){ call, request }, error);
}

void admitted_call_clear(struct admitted_call *admitted)
{
    g_free(admitted->refusal);
    g_free(admitted->question);
    g_free(admitted->request);
    g_free(admitted->params);
    g_strfreev(admitted->rules);
}
