#include "enforce/gate_internal.h"
#include "enforce/log_guard.h"
#include "enforce/ruling.h"

/* One call while it is being decided or settled. */
struct crossing {
    struct gate *gate;
    const struct tool_call *call;
    char *params;
    struct event **events; /* one for each target */
    struct ruling ruling;
    struct batch *batch;
    struct arena arena;
};

typedef struct crossing Crossing;

static void crossing_clear(struct crossing *crossing)
{
    g_free(crossing->params);
    g_ptr_array_unref(crossing->ruling.removes);
    batch_free(crossing->batch);
    arena_clear(&crossing->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Crossing, crossing_clear)

/* Of the very bytes, so that an approval can never cover other parameters than it was given for. */
static char *digest_params(struct gate *gate, const struct tool_call *call)
{
    g_autoptr(GString) frozen = g_string_new(NULL);
    put_blob(frozen, call->operation, strlen(call->operation));
    put_bytes(frozen, call->arguments.json.at, call->arguments.json.size);
    GString *digest = g_string_new(NULL);
    digest_append(gate->digester, digest, DIGEST_FULL, frozen->str, frozen->len);
    return g_string_free(digest, false);
}

/* The first event carries the payload, so that a volume counts once. */
static struct crossing crossing_open(struct gate *gate, const struct tool_call *call,
                                     struct bytes payload)
{
    struct crossing crossing = {
        .gate = gate,
        .call = call,
        .params = digest_params(gate, call),
        .ruling.removes = g_ptr_array_new(),
        .batch = batch_new(),
    };
    crossing.events = arena_new(&crossing.arena, struct event *, call->targets->len);
    for (guint i = 0; i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        gate_draft(gate, KIND_ACTION, COMPONENT_HARNESS);
        gate_draft_text(gate, FIELD_OPERATION, call->operation);
        gate_draft_text(gate, FIELD_EFFECT, field_choice_name(FIELD_EFFECT, target->effect));
        if (target->declared)
            gate_draft_text(gate, FIELD_EFFECT_SOURCE,
                            field_choice_name(FIELD_EFFECT_SOURCE, EFFECT_SOURCE_TOOLS));
        gate_draft_text(gate, FIELD_RESOURCE, target->resource);
        gate_draft_text(gate, FIELD_RECIPIENT, target->recipient);
        gate_draft_text(gate, FIELD_CLASSIFICATION, target->classification);
        gate_draft_text(gate, FIELD_ACTOR, gate->options.actor);
        gate_draft_text(gate, FIELD_PARAMS, crossing.params);
        if (i == 0 && payload.size > 0)
            draft_set_payload(gate->draft, payload.at, payload.size);
        crossing.events[i] = gate_finish_draft(gate, &crossing.arena);
    }
    return crossing;
}

static void set_all(struct crossing *crossing, enum field_id id, struct value value)
{
    for (guint i = 0; i < crossing->call->targets->len; i++)
        event_set(crossing->events[i], id, value);
}

static void set_choice(struct crossing *crossing, enum field_id id, int64_t choice)
{
    if (choice != 0)
        set_all(crossing, id, (struct value){ .number = choice });
}

static void add_actions(struct crossing *crossing, const char *request)
{
    set_all(crossing, FIELD_REQUEST, (struct value){ .text = request, .size = strlen(request) });
    if (!event_has(crossing->events[0], FIELD_EFFECT))
        set_choice(crossing, FIELD_EFFECT, crossing->call->hint);
    for (guint i = 0; i < crossing->call->targets->len; i++)
        batch_add(crossing->batch, crossing->events[i]);
}

static void add_ratchet_event(struct crossing *crossing, enum kind kind, const char *request,
                              int64_t version)
{
    struct gate *gate = crossing->gate;
    gate_draft(gate, kind, COMPONENT_HARNESS);
    gate_draft_text(gate, FIELD_REQUEST, request);
    for (guint i = 0; kind == KIND_RATCHET && i < crossing->ruling.removes->len; i++)
        gate_draft_text(gate, FIELD_GRANTS,
                        ((const struct grant *)crossing->ruling.removes->pdata[i])->id);
    gate_draft_text(gate, FIELD_AWAITING, kind == KIND_RATCHET ? "harness" : NULL);
    struct event *event = gate_finish_draft(gate, &crossing->arena);
    event_set_number(event, FIELD_RATCHET, version);
    batch_add(crossing->batch, event);
}

static void deny(struct ruling *ruling, enum reason reason, const char *why)
{
    ruling->denial = reason;
    ruling->why = why;
}

/* Returns the request of the approval that the call uses, if it uses one. */
static const char *decide(struct crossing *crossing, const char *ruled_out)
{
    const struct gate *gate = crossing->gate;
    const struct standing *standing = &gate->standing;
    struct ruling *ruling = &crossing->ruling;
    const int64_t now = g_get_real_time();
    if (ruled_out)
        deny(ruling, REASON_OTHER, ruled_out);
    else if (standing->ended || now >= task_deadline(standing->start, gate->template))
        deny(ruling, REASON_EXPIRED, "the task has ended or run out of time");
    else if (call_reaches_folder(crossing->call, gate->options.outlet.folder))
        deny(ruling, REASON_OTHER, "the activity log's folder is out of bounds");
    else
        ruling_make(ruling, standing, gate->template, crossing->call, crossing->events);
    if (ruling->denial || !ruling->needs_approval)
        return NULL;
    const char *approved = standing_approval(standing, crossing->params, now);
    if (!approved)
        deny(ruling, REASON_APPROVAL,
             "a person must approve exactly this call, which can then be repeated");
    return approved;
}

/* What enforcement would have done. */
static void mark(struct crossing *crossing)
{
    const struct ruling *ruling = &crossing->ruling;
    g_autoptr(GString) attrs = g_string_new(ruling->denial ? "would_deny" : WOULD_REMOVE_ATTR);
    put_u8(attrs, 0);
    if (ruling->denial)
        g_string_append(attrs, field_choice_name(FIELD_REASON, ruling->denial));
    for (guint i = 0; !ruling->denial && i < ruling->removes->len; i++)
        g_string_append_printf(attrs, "%s%td", i > 0 ? " " : "",
                               (const struct grant *)ruling->removes->pdata[i] -
                                   crossing->gate->template->grants);
    put_u8(attrs, 0);
    if (ruling->denial || ruling->removes->len > 0)
        set_all(crossing, FIELD_ATTRS,
                (struct value){ .text = arena_copy(&crossing->arena, attrs->str, attrs->len),
                                .size = attrs->len });
}

static void add_decision(struct crossing *crossing, struct passage *passage)
{
    const struct ruling *ruling = &crossing->ruling;
    const int64_t version = crossing->gate->standing.ratchet;
    set_all(crossing, FIELD_RATCHET, (struct value){ .number = version });
    set_choice(crossing, FIELD_DECISION, ruling->denial ? DECISION_DENY : DECISION_ALLOW);
    set_choice(crossing, FIELD_REASON, ruling->denial);
    add_actions(crossing, passage->request);
    if (ruling->denial == REASON_APPROVAL) {
        passage->refusal = g_strdup_printf("Denied by aalog (approval): %s. Request %s, params %s.",
                                           ruling->why, passage->request, crossing->params);
    } else if (ruling->denial) {
        passage->refusal =
            g_strdup_printf("Denied by aalog (%s): %s.",
                            field_choice_name(FIELD_REASON, ruling->denial), ruling->why);
    } else if (ruling->removes->len > 0) {
        passage->released = version + 1;
        add_ratchet_event(crossing, KIND_RATCHET, passage->request, passage->released);
        add_ratchet_event(crossing, KIND_RATCHET_ACK, NULL, passage->released);
    }
}

/* For what has happened already, whether or not it can be recorded. */
static void record_calmly(struct crossing *crossing)
{
    g_autoptr(GError) error = NULL;
    if (!gate_record(crossing->gate, crossing->batch, false, &error))
        gate_report(crossing->gate, error);
}

void gate_note_denial(struct gate *gate, const struct tool_call *call, const char *request)
{
    g_auto(Crossing) crossing = crossing_open(gate, call, (struct bytes){ 0 });
    set_choice(&crossing, FIELD_DECISION, DECISION_DENY);
    set_choice(&crossing, FIELD_REASON, REASON_OTHER);
    g_autofree char *clean = redactor_clean(gate->redactor, FIELD_REQUEST, request);
    add_actions(&crossing, clean);
    record_calmly(&crossing);
}

struct passage gate_admit(struct gate *gate, const struct tool_call *call, const char *ruled_out)
{
    const bool enforce = gate->options.enforce;
    g_autoptr(GError) error = NULL;
    g_autoptr(FileLock) lock = gate_lock(gate, &error);
    g_auto(Crossing) crossing = crossing_open(gate, call, call->arguments.json);
    const char *approved = lock && gate->template ? decide(&crossing, ruled_out) : NULL;
    const char *known = approved ? approved : call->request;
    struct passage passage = {
        .request =
            known ? redactor_clean(gate->redactor, FIELD_REQUEST, known) : g_uuid_string_random(),
    };
    event_set_number(crossing.events[0], FIELD_BYTES_OUT, (int64_t)call->arguments.json.size);
    if (enforce) {
        add_decision(&crossing, &passage);
    } else {
        mark(&crossing);
        /* Under a hook, the agent's own permissions have yet to decide. */
        set_choice(&crossing, FIELD_DECISION, call->request ? DECISION_UNKNOWN : DECISION_ALLOW);
        add_actions(&crossing, passage.request);
    }
    if (lock && gate_record(gate, crossing.batch, enforce, &error)) {
        gate->failing &= !enforce;
        return passage;
    }
    gate_report(gate, error);
    if (enforce && !passage.refusal) {
        passage.refusal = g_strdup("Denied by aalog: the decision could not be recorded.");
        /* The outbox may hold an `allow` that the collector never confirmed. */
        gate_note_denial(gate, call, passage.request);
    }
    return passage;
}

void gate_settle(struct gate *gate, const struct tool_call *call, const struct passage *passage,
                 enum outcome outcome, struct bytes result)
{
    g_auto(Crossing) crossing = crossing_open(gate, call, result);
    /* A hook knows the call by the agent's id, but it was allowed under its approval's. */
    const char *approved =
        call->request ? g_hash_table_lookup(gate->standing.spent, crossing.params) : NULL;
    g_autofree char *request =
        redactor_clean(gate->redactor, FIELD_REQUEST, approved ? approved : passage->request);
    set_choice(&crossing, FIELD_OUTCOME, outcome);
    event_set_number(crossing.events[0], FIELD_BYTES_IN, (int64_t)result.size);
    add_actions(&crossing, request);
    if (passage->released)
        add_ratchet_event(&crossing, KIND_RELEASE, request, passage->released);
    record_calmly(&crossing);
}

void passage_clear(struct passage *passage)
{
    g_free(passage->refusal);
    g_free(passage->request);
}
