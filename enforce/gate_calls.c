#include "enforce/gate_internal.h"
#include "enforce/log_guard.h"
#include "enforce/ruling.h"

/* One call while it is being decided or settled. */
struct call_context {
    struct gate *gate;
    const struct tool_call *call;
    char *params;
    struct event **events; /* one for each target */
    struct ruling ruling;
    struct batch *batch;
    struct arena arena;
};

typedef struct call_context CallContext;

static void call_context_clear(struct call_context *context)
{
    g_free(context->params);
    g_ptr_array_unref(context->ruling.removes);
    batch_free(context->batch);
    arena_clear(&context->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CallContext, call_context_clear)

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
static struct call_context call_context_open(struct gate *gate, const struct tool_call *call,
                                             struct bytes payload)
{
    struct call_context context = {
        .gate = gate,
        .call = call,
        .params = digest_params(gate, call),
        .ruling.removes = g_ptr_array_new(),
        .batch = batch_new(),
    };
    context.events = arena_new(&context.arena, struct event *, call->targets->len);
    for (guint i = 0; i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        gate_begin_event(gate, KIND_ACTION, COMPONENT_HARNESS);
        gate_set_text(gate, FIELD_OPERATION, call->operation);
        gate_set_text(gate, FIELD_EFFECT, field_choice_name(FIELD_EFFECT, target->effect));
        if (target->declared)
            gate_set_text(gate, FIELD_EFFECT_SOURCE,
                          field_choice_name(FIELD_EFFECT_SOURCE, EFFECT_SOURCE_TOOLS));
        gate_set_text(gate, FIELD_RESOURCE, target->resource);
        gate_set_text(gate, FIELD_RECIPIENT, target->recipient);
        gate_set_text(gate, FIELD_CLASSIFICATION, target->classification);
        gate_set_text(gate, FIELD_ACTOR, gate->options.actor);
        gate_set_text(gate, FIELD_PARAMS, context.params);
        if (i == 0 && payload.size > 0)
            event_builder_set_payload(gate->builder, payload.at, payload.size);
        context.events[i] = gate_finish_event(gate, &context.arena);
    }
    return context;
}

static void set_all(struct call_context *context, enum field_id id, struct value value)
{
    for (guint i = 0; i < context->call->targets->len; i++)
        event_set(context->events[i], id, value);
}

static void set_choice(struct call_context *context, enum field_id id, int64_t choice)
{
    if (choice != 0)
        set_all(context, id, (struct value){ .number = choice });
}

static void add_actions(struct call_context *context, const char *request)
{
    set_all(context, FIELD_REQUEST, (struct value){ .text = request, .size = strlen(request) });
    if (!event_has(context->events[0], FIELD_EFFECT))
        set_choice(context, FIELD_EFFECT, context->call->hint);
    for (guint i = 0; i < context->call->targets->len; i++)
        batch_add(context->batch, context->events[i]);
}

static void add_ratchet_event(struct call_context *context, enum kind kind, const char *request,
                              int64_t version)
{
    struct gate *gate = context->gate;
    gate_begin_event(gate, kind, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_REQUEST, request);
    for (guint i = 0; kind == KIND_RATCHET && i < context->ruling.removes->len; i++)
        gate_set_text(gate, FIELD_GRANTS,
                      ((const struct grant *)context->ruling.removes->pdata[i])->id);
    gate_set_text(gate, FIELD_AWAITING, kind == KIND_RATCHET ? "harness" : NULL);
    struct event *event = gate_finish_event(gate, &context->arena);
    event_set_number(event, FIELD_RATCHET, version);
    batch_add(context->batch, event);
}

static void deny(struct ruling *ruling, enum reason reason, const char *why)
{
    ruling->denial = reason;
    ruling->why = why;
}

/* Returns the request of the approval that the call uses, if it uses one. */
static const char *decide(struct call_context *context, const char *ruled_out)
{
    const struct gate *gate = context->gate;
    const struct standing *standing = &gate->standing;
    struct ruling *ruling = &context->ruling;
    const int64_t now = g_get_real_time();
    if (ruled_out)
        deny(ruling, REASON_OTHER, ruled_out);
    else if (standing->ended || now >= task_deadline(standing->start, gate->template))
        deny(ruling, REASON_EXPIRED, "the task has ended or run out of time");
    else if (call_reaches_folder(context->call, gate->options.outbox.folder))
        deny(ruling, REASON_OTHER, "the activity log's folder is out of bounds");
    else
        ruling_make(ruling, standing, gate->template, context->call, context->events);
    if (ruling->denial || !ruling->needs_approval)
        return NULL;
    const char *approved = standing_approval(standing, context->params, now);
    if (!approved)
        deny(ruling, REASON_APPROVAL,
             "a person must approve exactly this call, which can then be repeated");
    return approved;
}

/* What enforcement would have done. */
static void mark(struct call_context *context)
{
    const struct ruling *ruling = &context->ruling;
    g_autoptr(GString) attrs = g_string_new(ruling->denial ? "would_deny" : WOULD_REMOVE_ATTR);
    put_u8(attrs, 0);
    if (ruling->denial)
        g_string_append(attrs, field_choice_name(FIELD_REASON, ruling->denial));
    for (guint i = 0; !ruling->denial && i < ruling->removes->len; i++)
        g_string_append_printf(attrs, "%s%td", i > 0 ? " " : "",
                               (const struct grant *)ruling->removes->pdata[i] -
                                   context->gate->template->grants);
    put_u8(attrs, 0);
    if (ruling->denial || ruling->removes->len > 0)
        set_all(context, FIELD_ATTRS,
                (struct value){ .text = arena_copy(&context->arena, attrs->str, attrs->len),
                                .size = attrs->len });
}

static void add_decision(struct call_context *context, struct admitted_call *admitted)
{
    const struct ruling *ruling = &context->ruling;
    const int64_t version = context->gate->standing.ratchet;
    set_all(context, FIELD_RATCHET, (struct value){ .number = version });
    set_choice(context, FIELD_DECISION, ruling->denial ? DECISION_DENY : DECISION_ALLOW);
    set_choice(context, FIELD_REASON, ruling->denial);
    add_actions(context, admitted->request);
    if (ruling->denial == REASON_APPROVAL) {
        admitted->refusal =
            g_strdup_printf("Denied by aalog (approval): %s. Request %s, params %s.", ruling->why,
                            admitted->request, context->params);
    } else if (ruling->denial) {
        admitted->refusal =
            g_strdup_printf("Denied by aalog (%s): %s.",
                            field_choice_name(FIELD_REASON, ruling->denial), ruling->why);
    } else if (ruling->removes->len > 0) {
        admitted->released = version + 1;
        add_ratchet_event(context, KIND_RATCHET, admitted->request, admitted->released);
        add_ratchet_event(context, KIND_RATCHET_ACK, NULL, admitted->released);
    }
}

/* For what has happened already, whether or not it can be recorded. */
static void record_calmly(struct call_context *context)
{
    g_autoptr(GError) error = NULL;
    if (!gate_record(context->gate, context->batch, false, &error))
        gate_report(context->gate, error);
}

void gate_note_denial(struct gate *gate, const struct tool_call *call, const char *request)
{
    g_auto(CallContext) context = call_context_open(gate, call, (struct bytes){ 0 });
    set_choice(&context, FIELD_DECISION, DECISION_DENY);
    set_choice(&context, FIELD_REASON, REASON_OTHER);
    g_autofree char *clean = redactor_clean(gate->redactor, FIELD_REQUEST, request);
    add_actions(&context, clean);
    record_calmly(&context);
}

struct admitted_call gate_admit(struct gate *gate, const struct tool_call *call,
                                const char *ruled_out)
{
    const bool enforce = gate->options.enforce;
    g_autoptr(GError) error = NULL;
    g_autoptr(FileLock) lock = gate_lock(gate, &error);
    g_auto(CallContext) context = call_context_open(gate, call, call->arguments.json);
    const char *approved = lock && gate->template ? decide(&context, ruled_out) : NULL;
    const char *known = approved ? approved : call->request;
    struct admitted_call admitted = {
        .request =
            known ? redactor_clean(gate->redactor, FIELD_REQUEST, known) : g_uuid_string_random(),
    };
    event_set_number(context.events[0], FIELD_BYTES_OUT, (int64_t)call->arguments.json.size);
    if (enforce) {
        add_decision(&context, &admitted);
    } else {
        mark(&context);
        /* Under a hook, the agent's own permissions have yet to decide. */
        set_choice(&context, FIELD_DECISION, call->request ? DECISION_UNKNOWN : DECISION_ALLOW);
        add_actions(&context, admitted.request);
    }
    if (lock && gate_record(gate, context.batch, enforce, &error)) {
        gate->failing &= !enforce;
        return admitted;
    }
    gate_report(gate, error);
    if (enforce && !admitted.refusal) {
        admitted.refusal = g_strdup("Denied by aalog: the decision could not be recorded.");
        /* The outbox may hold an `allow` that the collector never confirmed. */
        gate_note_denial(gate, call, admitted.request);
    }
    return admitted;
}

void gate_settle(struct gate *gate, const struct tool_call *call,
                 const struct admitted_call *admitted, enum outcome outcome, struct bytes result)
{
    g_auto(CallContext) context = call_context_open(gate, call, result);
    /* A hook knows the call by the agent's id, but it was allowed under its approval's. */
    const char *approved =
        call->request ? g_hash_table_lookup(gate->standing.spent, context.params) : NULL;
    g_autofree char *request =
        redactor_clean(gate->redactor, FIELD_REQUEST, approved ? approved : admitted->request);
    set_choice(&context, FIELD_OUTCOME, outcome);
    event_set_number(context.events[0], FIELD_BYTES_IN, (int64_t)result.size);
    add_actions(&context, request);
    if (admitted->released)
        add_ratchet_event(&context, KIND_RELEASE, request, admitted->released);
    record_calmly(&context);
}

void admitted_call_clear(struct admitted_call *admitted)
{
    g_free(admitted->refusal);
    g_free(admitted->request);
}
