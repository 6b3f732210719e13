#include "collector/server/delivery.h"

#include "collector/intake.h"
#include "collector/server/workers.h"

#include <inttypes.h>

enum {
    MESSAGES_MAX = 100, /* errors in a reply, and likewise warnings */
    MESSAGE_MAX_BYTES = 500,
    PIECE_BYTES = 64 << 10,
    /* A request may not grow beyond this in the lane for small ones. */
    SMALL_BODY_BYTES = 1 << 20,
    /* Input is hopeless once so many items are refused, if those are most of them. */
    HOPELESS_REFUSALS = 100000,
    ITEM_MIN_BYTES = 16, /* bounds the skipped items, whose cost does not depend on their size */
};

struct delivery {
    struct call *call;
    struct intake_counts counts;
    json_t *errors;
    json_t *unknown_keys; /* an object, from each to its first line */
    char *last_cause;
    struct intake *intake; /* while it decodes */
    size_t size_limit;
    enum intake_fault fault;
    bool is_hopeless;

    GQueue batches; /* until the committer takes them */
    size_t batch_bytes, events;
    struct batch *held_rejects; /* that the sender may not have written now, or NULL */

    size_t part_batches, part_cost; /* of the commit that is under way */
    GAsyncQueue *part_done;         /* tells the decoder of each commit but the last */
    bool failed;
};

static void free_batch(void *batch)
{
    batch_free(batch);
}

static void delivery_free(struct delivery *delivery)
{
    g_queue_clear_full(&delivery->batches, free_batch);
    batch_free(delivery->held_rejects);
    g_free(delivery->last_cause);
    json_decref(delivery->unknown_keys);
    json_decref(delivery->errors);
    g_free(delivery);
}

static void delivery_finish(struct delivery *delivery)
{
    call_finish(delivery->call);
    delivery_free(delivery);
}

static size_t body_limit(const struct call *call)
{
    return call->settings->config->limits.body_bytes;
}

/* A mapping or an OTLP resource is copied into every event, so events can outgrow their body. */
static void hold_batch(struct batch *batch, void *context)
{
    struct delivery *delivery = context;
    delivery->batch_bytes += batch_bytes(batch);
    delivery->events += batch_count(batch);
    g_queue_push_tail(&delivery->batches, batch);
    if (delivery->batch_bytes / 2 > delivery->size_limit)
        intake_stop(delivery->intake);
}

static void note_skip(uint64_t line G_GNUC_UNUSED, void *context)
{
    struct delivery *delivery = context;
    if (++delivery->counts.skipped > MAX(delivery->size_limit, SMALL_BODY_BYTES) / ITEM_MIN_BYTES)
        intake_stop(delivery->intake);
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
    if (delivery->counts.rejected > MAX(HOPELESS_REFUSALS, delivery->events)) {
        delivery->is_hopeless = true;
        intake_stop(delivery->intake);
    }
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

static void decode(struct delivery *delivery, const struct intake_options *options)
{
    g_autoptr(Intake) intake = intake_new(options);
    delivery->intake = intake;
    struct cursor body = cursor_over(exchange_body(delivery->call->exchange));
    for (bool readable = true; readable && body.left > 0;)
        readable = intake_push(intake, cursor_bytes(&body, MIN(body.left, PIECE_BYTES)));
    intake_finish(intake);
    delivery->fault = intake_fault(intake);
    delivery->intake = NULL;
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
    metrics_note_accepted(metrics, sender, counts->accepted);
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "duplicate"), (double)counts->duplicates);
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "rejected"), (double)counts->rejected);
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "skipped"), (double)counts->skipped);
}

static void answer(const struct delivery *delivery)
{
    struct call *call = delivery->call;
    count_events(delivery);
    if (delivery->held_rejects)
        senders_hold_refusals(call->service->senders, delivery->held_rejects);
    if (delivery->fault == INTAKE_UNDECODABLE)
        call_refuse(call, HTTP_BAD_REQUEST, "%s", delivery->last_cause);
    else if (call->route->dialect == DIALECT_AALOG)
        answer_with_counts(delivery);
    else
        otlp_put_response(call_answer_otlp(call), call_otlp_encoding(call), call->route->signal,
                          delivery->counts.rejected, delivery->last_cause);
}

/* Batches are stored in order, so what was stored is the start of the body. */
static void refuse_for_storage(struct delivery *delivery, const GError *fault)
{
    const uint64_t stored = delivery->counts.accepted + delivery->counts.duplicates;
    delivery->failed = true;
    call_refuse_for_storage(delivery->call, fault);
    if (stored > 0)
        call_refuse(delivery->call, HTTP_UNAVAILABLE,
                    "the log's storage has a fault, and only the first %" PRIu64
                    " valid events were stored; try again",
                    stored);
}

static void on_committed(const struct batch *batch, const GError *error, void *context)
{
    struct delivery *delivery = context;
    const struct call *call = delivery->call;
    if (!error) {
        intake_count_batch(&delivery->counts, batch);
        /* Duplicates alone show nothing about the disk. */
        if (batch_duplicates(batch) < batch_count(batch))
            health_note_write(call->service->health);
    }
    if (--delivery->part_batches > 0)
        return;
    senders_end_commit(call->service->senders, call->token->name, delivery->part_cost);
    if (error)
        refuse_for_storage(delivery, error);
    if (delivery->batches.length > 0) {
        g_autoptr(GAsyncQueue) done = g_async_queue_ref(delivery->part_done);
        g_async_queue_push(done, delivery);
        return;
    }
    if (!error)
        answer(delivery);
    delivery_finish(delivery);
}

/* Submits the first batches. True if some are left; otherwise the committer ends the delivery. */
static bool commit_part(struct delivery *delivery)
{
    const struct call *call = delivery->call;
    g_autoptr(GPtrArray) part = g_ptr_array_new();
    size_t cost = 0;
    while (cost < COMMIT_COST && delivery->batches.length > 0) {
        struct batch *batch = g_queue_pop_head(&delivery->batches);
        cost += batch_bytes(batch) + batch_count(batch) * EVENT_COST;
        g_ptr_array_add(part, batch);
    }
    const bool has_more = delivery->batches.length > 0;
    delivery->part_batches = part->len;
    delivery->part_cost = cost;
    senders_begin_commit(call->service->senders, call->token->name, cost);
    committer_submit_all(call->service->committer, (struct batch **)part->pdata, part->len,
                         on_committed, delivery);
    return has_more;
}

static void commit(struct delivery *delivery)
{
    g_autoptr(GAsyncQueue) part_done = g_async_queue_new();
    delivery->part_done = part_done;
    while (commit_part(delivery)) {
        g_async_queue_pop(part_done);
        if (delivery->failed) {
            delivery_finish(delivery);
            return;
        }
    }
}

/* A 400 tells the client that none of its events were taken, but the log notes the refusal. */
static void choose_batches(struct delivery *delivery)
{
    const struct call *call = delivery->call;
    GQueue *batches = &delivery->batches;
    struct batch *last = g_queue_peek_tail(batches);
    struct batch *rejects =
        last && intake_batch_is_rejects(last) ? g_queue_pop_tail(batches) : NULL;
    if (delivery->fault == INTAKE_UNDECODABLE)
        g_queue_clear_full(batches, free_batch);
    if (rejects &&
        senders_may_record(call->service->senders, call->token->name, batch_count(rejects)))
        g_queue_push_tail(batches, rejects);
    else
        delivery->held_rejects = rejects;
}

static void refuse_as_too_large(struct delivery *delivery)
{
    struct call *call = delivery->call;
    if (delivery->is_hopeless) {
        call_refuse(call, HTTP_TOO_LARGE,
                    "over %d items were refused, and nothing was stored; send less at a time. "
                    "The last cause: %s",
                    HOPELESS_REFUSALS, delivery->last_cause);
    } else if (delivery->size_limit < body_limit(call)) {
        delivery_free(delivery);
        call_move_to_large_lane(call);
        return;
    } else {
        call_refuse(call, HTTP_TOO_LARGE,
                    "once expanded, the body passes the limit of %zu bytes; send less at a time",
                    body_limit(call));
    }
    delivery_finish(delivery);
}

static void store(struct delivery *delivery)
{
    choose_batches(delivery);
    if (delivery->batches.length > 0) {
        commit(delivery);
    } else {
        answer(delivery);
        delivery_finish(delivery);
    }
}

void deliver(struct call *call, const struct source_format *format, const struct mapping *mapping)
{
    static const struct intake_listener listener = {
        .batch_ready = hold_batch,
        .refused = note_refusal,
        .unknown_key = note_unknown_key,
        .skipped = note_skip,
    };
    const size_t size_limit =
        call->lane == LANE_DECODE ? MIN(SMALL_BODY_BYTES, body_limit(call)) : body_limit(call);
    if (exchange_body(call->exchange).size > size_limit) {
        call_move_to_large_lane(call);
        return;
    }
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
        .size_limit = size_limit,
    };
    const struct intake_options options = {
        .redactor = redactor,
        .token = call->token,
        .format = format,
        .mapping = mapping,
        .max_bytes = size_limit,
        .listener = &listener,
        .context = delivery,
    };
    decode(delivery, &options);
    settings_return_redactor(call->settings, redactor);
    if (delivery->fault == INTAKE_TOO_LARGE)
        refuse_as_too_large(delivery);
    else
        store(delivery);
}
