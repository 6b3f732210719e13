/* Records each call's decision, any ratchet transition, and its outcome. */
#include "enforce/decided_call.h"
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
    set_all(judged, FIELD_REQUEST, (struct value){ .text = request, .size = strlen(request) });
    if (!event_has(judged->events[0], FIELD_EFFECT) && judged->call->hint) {
        set_choice(judged, FIELD_EFFECT, judged->call->hint);
        set_choice(judged, FIELD_EFFECT_SOURCE, EFFECT_SOURCE_HINT);
    }
    for (guint i = 0; i < judged->count; i++)
        if (judged_call_shows(judged, i))
            batch_add(batch, judged->events[i]);
}

static void add_release(struct batch *batch, struct judged_call *judged, const char *request,
                        int64_t version)
{
    gate_begin_event(judged->gate, KIND_RELEASE, COMPONENT_HARNESS);
    gate_set_text(judged->gate, FIELD_REQUEST, request);
    struct event *release = gate_finish_event(judged->gate, &judged->arena);
    event_set_number(release, FIELD_RATCHET, version);
    batch_add(batch, release);
}

/* The digest is that of the result, which is all that the model was shown of each page. */
static void add_evidence(struct batch *batch, struct judged_call *judged, const char *request)
{
    struct gate *gate = judged->gate;
    for (guint i = 0; i < judged->count; i++) {
        const struct target *target = &g_array_index(judged->call->targets, struct target, i);
        if (!target_fetches_page(target))
            continue;
        gate_begin_event(gate, KIND_EVIDENCE, COMPONENT_HARNESS);
        gate_set_text(gate, FIELD_STATE, field_choice_name(FIELD_STATE, STATE_FETCHED));
        gate_set_text(gate, FIELD_TRUST, field_choice_name(FIELD_TRUST, TRUST_UNTRUSTED));
        gate_set_attr(gate, CONDITIONAL_ATTR, target->is_conditional ? "yes" : NULL);
        struct event *evidence = gate_finish_event(gate, &judged->arena);
        event_set_text(evidence, FIELD_REQUEST, request);
        event_set_text(evidence, FIELD_ACTOR, event_text(judged->events[i], FIELD_ACTOR));
        event_set_text(evidence, FIELD_RESOURCE, event_text(judged->events[i], FIELD_RESOURCE));
        event_set_text(evidence, FIELD_DIGEST, event_text(judged->events[0], FIELD_PAYLOAD_HMAC));
        batch_add(batch, evidence);
    }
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

static void note_loss(struct gate *gate)
{
    gate->lost_since = gate->lost_since ? gate->lost_since : g_get_real_time();
    gate->has_lost = true;
}

/* For what has happened already, whether or not it can be recorded. */
static void record_or_report(struct gate *gate, struct batch *batch)
{
    g_autoptr(GError) error = NULL;
    if (gate_record(gate, batch, false, &error))
        return;
    gate_report(gate, error);
    note_loss(gate);
}

void gate_note_denial(struct gate *gate, const struct tool_call *call, const char *request)
{
    g_auto(JudgedCall) judged = judged_call_open(gate, call, (struct bytes){ 0 });
    set_choice(&judged, FIELD_DECISION, DECISION_DENY);
    set_choice(&judged, FIELD_REASON, REASON_OTHER);
    g_autofree char *clean = redactor_clean(gate->redactor, FIELD_REQUEST, request);
    g_autoptr(Batch) batch = batch_new();
    add_actions(batch, &judged, clean);
    record_or_report(gate, batch);
}

static void refuse_unrecorded(struct gate *gate, const struct tool_call *call,
                              struct admitted_call *admitted)
{
    const bool enforce = gate->options.enforce;
    if (enforce && !admitted->refusal) {
        g_clear_pointer(&admitted->question, g_free);
        admitted->refusal = g_strdup(GATE_TROUBLE_REFUSAL);
        /* The outbox may hold an `allow` that the collector never confirmed. */
        gate_note_denial(gate, call, admitted->request);
    } else if (!enforce || !gate->options.outbox.url) { /* else it may be in the outbox */
        note_loss(gate);
    }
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

struct admitted_call gate_admit(struct gate *gate, const struct tool_call *call,
                                const char *ruled_out)
{
    return gate_admit_as(gate, call, NULL, ruled_out);
}

struct admitted_call gate_admit_as(struct gate *gate, const struct tool_call *call,
                                   const char *operation, const char *ruled_out)
{
    const bool enforce = gate->options.enforce;
    g_autoptr(GError) error = NULL;
    g_autoptr(FileLock) lock = NULL;
    const bool is_current = gate_catch_up(gate, &lock, &error);
    if (enforce && !lock)
        ruled_out = "the log's harness.lock could not be taken in time";
    g_auto(JudgedCall) judged = judged_call_open(gate, call, call->arguments.json);
    if (is_current)
        decide_as(&judged, operation, ruled_out);
    const char *known = judged.decision.approval ? judged.decision.approval : call->request;
    struct admitted_call admitted = {
        .request =
            known ? redactor_clean(gate->redactor, FIELD_REQUEST, known) : g_uuid_string_random(),
    };
    g_autoptr(Batch) batch = batch_new();
    if (enforce) {
        add_decision(batch, &judged, &admitted);
    } else {
        mark_unenforced(&judged);
        /* Under a hook, the agent's own permissions have yet to decide. */
        set_choice(&judged, FIELD_DECISION, call->request ? DECISION_UNKNOWN : DECISION_ALLOW);
        add_actions(batch, &judged, admitted.request);
    }
    if (is_current && gate_record(gate, batch, enforce, &error)) {
        gate->failing &= !enforce;
        return admitted;
    }
    gate_report(gate, error);
    refuse_unrecorded(gate, call, &admitted);
    return admitted;
}

bool gate_turn_ratchet(struct gate *gate, const struct tool_call *call, const char *request,
                       GError **error)
{
    const struct ceiling *ceiling = &gate->task.state.ceiling;
    if (!gate->options.enforce || (ceiling->template && ceiling->template->rule_count == 0))
        return true;
    g_autoptr(FileLock) lock = NULL;
    if (!gate_catch_up(gate, &lock, error))
        return false;
    g_auto(JudgedCall) judged = judged_call_open(gate, call, (struct bytes){ 0 });
    judged_call_add_mentions(&judged);
    g_autoptr(GPtrArray) removes = g_ptr_array_new();
    for (guint i = 0; ceiling->template && i < judged.count; i++)
        policy_add_removals(removes, ceiling, &judged.targets[i]);
    if (removes->len == 0)
        return true;
    g_autoptr(Batch) batch = batch_new();
    gate_add_transition(gate, batch, removes, request);
    return gate_record(gate, batch, false, error);
}

static void add_outcomes(struct batch *batch, struct judged_call *judged, const char *request)
{
    const field_set of_each = FIELD_BIT(FIELD_OUTCOME) | FIELD_BIT(FIELD_DECISION);
    const field_set of_first =
        FIELD_BIT(FIELD_BYTES_IN) | FIELD_BIT(FIELD_PAYLOAD_HMAC) | FIELD_BIT(FIELD_PAYLOAD_BYTES);
    const struct event *settled = judged->events[0];
    g_autoptr(GPtrArray) decided =
        event_has(settled, FIELD_COMMAND) ? decided_call_repeat(judged, request) : NULL;
    if (!decided || decided->len == 0)
        add_actions(batch, judged, request);
    for (guint i = 0; decided && i < decided->len; i++) {
        FOR_EACH_FIELD(id, settled->present & (i == 0 ? of_each | of_first : of_each))
            event_set(decided->pdata[i], id, settled->values[id]);
        batch_add(batch, decided->pdata[i]);
    }
}

void gate_settle(struct gate *gate, const struct tool_call *call,
                 const struct admitted_call *admitted, enum outcome outcome, struct bytes result)
{
    const bool has_failed = outcome == OUTCOME_FAILURE || outcome == OUTCOME_TIMEOUT;
    g_auto(JudgedCall) judged =
        (has_failed ? judged_call_open : judged_call_open_done)(gate, call, result);
    /* A hook knows the call by the agent's id, but it was allowed under its approval's. */
    const char *approved =
        call->request ? approvals_find_spent(&gate->task.state.approvals, judged.params) : NULL;
    g_autofree char *request =
        redactor_clean(gate->redactor, FIELD_REQUEST, approved ? approved : admitted->request);
    set_choice(&judged, FIELD_OUTCOME, outcome);
    /* It ran, which nothing else shows where the client made the decision. */
    if (!outcome && call->request)
        set_choice(&judged, FIELD_DECISION, DECISION_ALLOW);
    event_set_number(judged.events[0], FIELD_BYTES_IN, (int64_t)result.size);
    g_autoptr(Batch) batch = batch_new();
    add_outcomes(batch, &judged, request);
    if (!has_failed || call->has_several_commands)
        add_evidence(batch, &judged, request);
    if (admitted->released)
        add_release(batch, &judged, request, admitted->released);
    record_or_report(gate, batch);
}

void admitted_call_clear(struct admitted_call *admitted)
{
    g_free(admitted->refusal);
    g_free(admitted->question);
    g_free(admitted->request);
}
