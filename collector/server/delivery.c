#include "collector/server/delivery.h"

#include "collector/intake.h"
#include "collector/server/workers.h"

enum {
    MESSAGES_MAX = 100, /* errors in a reply, and likewise warnings */
    MESSAGE_MAX_BYTES = 500,
    PIECE_BYTES = 64 << 10,
};

struct delivery {
    struct call *call;
    struct intake_counts counts;
    json_t *errors;
    json_t *unknown_keys; /* an object, from each to its first line */
    char *last_cause;
    enum intake_fault fault;

    GPtrArray *batches; /* until the committer takes them */
    size_t batch_bytes;
    size_t uncommitted;
};

static void free_batch(void *batch)
{
    batch_free(batch);
}

static void delivery_finish(struct delivery *delivery)
{
    call_finish(delivery->call);
    g_clear_pointer(&delivery->batches, g_ptr_array_unref);
    g_free(delivery->last_cause);
    json_decref(delivery->unknown_keys);
    json_decref(delivery->errors);
    g_free(delivery);
}

static size_t body_limit(const struct delivery *delivery)
{
    return delivery->call->settings->config->limits.body_bytes;
}

/* A mapping or an OTLP resource is copied into every event, so events can outgrow their body. */
static bool has_outgrown_limit(const struct delivery *delivery)
{
    return delivery->batch_bytes / 2 > body_limit(delivery);
}

static void hold_batch(struct batch *batch, void *context)
{
    struct delivery *delivery = context;
    delivery->batch_bytes += batch_bytes(batch);
    if (has_outgrown_limit(delivery))
        batch_free(batch);
    else
        g_ptr_array_add(delivery->batches, batch);
}

static char *shortened(const char *text)
{
    return g_utf8_make_valid(text, (gssize)strnlen(text, MESSAGE_MAX_BYTES));
}

static json_t *line_message(json_int_t line, const char *message)
{
    return json_pack("{sI ss}", "line", line, "message", message);
}

static void note_refusal(uint64_t line, const char *cause, void *context)
{
    struct delivery *delivery = context;
    g_free(delivery->last_cause);
    delivery->last_cause = shortened(cause);
    if (++delivery->counts.rejected <= MESSAGES_MAX)
        json_array_append_new(delivery->errors,
                              line_message((json_int_t)line, delivery->last_cause));
}

static void note_unknown_key(uint64_t line, const char *name, void *context)
{
    struct delivery *delivery = context;
    if (json_object_size(delivery->unknown_keys) == MESSAGES_MAX)
        return;
    g_autofree char *key = shortened(name);
    if (!json_object_get(delivery->unknown_keys, key))
        json_object_set_new(delivery->unknown_keys, key, json_integer((json_int_t)line));
}

static bool admit(struct event *event, void *context, GError **error)
{
    const struct delivery *delivery = context;
    return token_admit(delivery->call->token, event, error);
}

static void decode(struct delivery *delivery, const struct intake_options *options)
{
    g_autoptr(Intake) intake = intake_new(options);
    struct cursor body = cursor_over(exchange_body(delivery->call->exchange));
    for (bool readable = true; readable && body.left > 0 && !has_outgrown_limit(delivery);)
        readable = intake_push(intake, cursor_bytes(&body, MIN(body.left, PIECE_BYTES)));
    intake_finish(intake);
    delivery->counts.skipped = intake_skipped(intake);
    delivery->fault = has_outgrown_limit(delivery) ? INTAKE_TOO_LARGE : intake_fault(intake);
}

static json_t *list_warnings(const struct delivery *delivery)
{
    json_t *warnings = json_array();
    const char *key = NULL;
    const json_t *line = NULL;
    json_object_foreach(delivery->unknown_keys, key, line) {
        g_autofree char *message =
            g_strdup_printf("unknown key \"%s\"; its values are dropped", key);
        json_array_append_new(warnings, line_message(json_integer_value(line), message));
    }
    return warnings;
}

/* A Claude Code hook obeys a JSON reply, so no key here may be one that it knows. */
static void answer_with_counts(const struct delivery *delivery)
{
    const struct intake_counts *counts = &delivery->counts;
    g_autoptr(json_t) answer =
        json_pack("{sI sI sI sI sO}", "accepted", (json_int_t)counts->accepted, "duplicates",
                  (json_int_t)counts->duplicates, "rejected", (json_int_t)counts->rejected,
                  "skipped", (json_int_t)counts->skipped, "errors", delivery->errors);
    if (json_object_size(delivery->unknown_keys) > 0)
        json_object_set_new(answer, "warnings", list_warnings(delivery));
    call_answer_json(delivery->call, answer);
}

static void count_events(const struct delivery *delivery)
{
    struct metrics *metrics = delivery->call->service->metrics;
    const char *sender = delivery->call->token->name;
    const struct intake_counts *counts = &delivery->counts;
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "accepted"), (double)counts->accepted);
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "duplicate"), (double)counts->duplicates);
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "rejected"), (double)counts->rejected);
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "skipped"), (double)counts->skipped);
    if (counts->accepted > 0)
        metrics_set(metrics, METRIC_LAST_EVENT_TIME, LABELS(sender),
                    (double)g_get_real_time() / G_TIME_SPAN_SECOND);
}

static void answer(const struct delivery *delivery)
{
    struct call *call = delivery->call;
    count_events(delivery);
    if (delivery->fault == INTAKE_UNDECODABLE)
        call_refuse(call, HTTP_BAD_REQUEST, "%s", delivery->last_cause);
    else if (call->route->dialect == DIALECT_AALOG)
        answer_with_counts(delivery);
    else
        otlp_put_response(call_answer_otlp(call), call_otlp_encoding(call), call->route->signal,
                          delivery->counts.rejected, delivery->last_cause);
}

static void on_committed(const struct batch *batch, const GError *error, void *context)
{
    struct delivery *delivery = context;
    if (!error) {
        intake_count_batch(&delivery->counts, batch);
        /* Duplicates alone show nothing about the disk. */
        if (batch_duplicates(batch) < batch_count(batch))
            health_note_write(delivery->call->service->health);
    }
    if (--delivery->uncommitted > 0)
        return;
    if (error)
        call_refuse_for_storage(delivery->call, error);
    else
        answer(delivery);
    delivery_finish(delivery);
}

/* A 400 tells the client that none of its events were taken, but the log notes the refusal. */
static void keep_only_notes(GPtrArray *batches)
{
    for (guint i = batches->len; i-- > 0;)
        if (!intake_batch_is_rejects(batches->pdata[i]))
            g_ptr_array_remove_index(batches, i);
}

static void commit(struct delivery *delivery)
{
    if (delivery->fault == INTAKE_UNDECODABLE)
        keep_only_notes(delivery->batches);
    if (delivery->fault == INTAKE_TOO_LARGE) {
        call_refuse(delivery->call, HTTP_TOO_LARGE,
                    "once expanded, the body passes the limit of %zu bytes; send less at a time",
                    body_limit(delivery));
        delivery_finish(delivery);
    } else if (delivery->batches->len == 0) {
        answer(delivery);
        delivery_finish(delivery);
    } else {
        gsize count = 0;
        g_autofree struct batch **batches =
            (struct batch **)g_ptr_array_steal(delivery->batches, &count);
        delivery->uncommitted = count;
        committer_submit_all(delivery->call->service->committer, batches, count, on_committed,
                             delivery);
    }
}

void deliver(struct call *call, const struct source_format *format, const struct mapping *mapping)
{
    static const struct intake_listener listener = {
        .batch_ready = hold_batch,
        .refused = note_refusal,
        .unknown_key = note_unknown_key,
        .admit = admit,
    };
    g_autoptr(GError) error = NULL;
    struct redactor *redactor =
        settings_borrow_redactor(call->settings, &call->service->digest_key, &error);
    if (!redactor) {
        call_refuse(call, HTTP_UNAVAILABLE, "%s", error->message);
        call_finish(call);
        return;
    }
    struct delivery *delivery = g_new(struct delivery, 1);
    *delivery = (struct delivery){
        .call = call,
        .errors = json_array(),
        .unknown_keys = json_object(),
        .batches = g_ptr_array_new_with_free_func(free_batch),
    };
    const struct intake_options options = {
        .redactor = redactor,
        .sender = call->token->name,
        .format = format,
        .mapping = mapping,
        .max_bytes = body_limit(delivery),
        .listener = &listener,
        .context = delivery,
    };
    decode(delivery, &options);
    settings_return_redactor(call->settings, redactor);
    commit(delivery);
}
