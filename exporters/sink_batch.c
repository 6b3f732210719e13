#include "exporters/sink_batch.h"

enum {
    BATCH_RECORDS = 1000,
    BATCH_BYTES = 2 << 20,
    FIRST_PROBE_AFTER = 4,
    PROBE_SPACING = 8, /* each probe in a row of refusals comes this many times later */
    UNEXPLAINED_BEFORE_PROBE = 5,
    USUAL_TRIES = 3,
    UNEXPLAINED_TRIES = 8,
    UNRELIABLE_TRIES = 24,
};

static size_t records_max(const struct sink_batch *batch)
{
    return batch->sink->type->batch_records ? batch->sink->type->batch_records : BATCH_RECORDS;
}

static size_t bytes_max(const struct sink_batch *batch)
{
    return batch->sink->type->batch_bytes ? batch->sink->type->batch_bytes : BATCH_BYTES;
}

static void clear_item(void *element)
{
    struct batch_item *item = element;
    g_free((void *)item->sent.bytes.at);
    g_free(item->sent.refusal);
}

void sink_batch_init(struct sink_batch *batch, const struct sink *sink)
{
    *batch = (struct sink_batch){ .sink = sink,
                                  .items = g_array_new(false, false, sizeof(struct batch_item)),
                                  .probe = g_string_new(NULL) };
    g_array_set_clear_func(batch->items, clear_item);
    batch->request_max = records_max(batch);
    sink_batch_empty(batch);
}

void sink_batch_clear(struct sink_batch *batch)
{
    if (!batch->items)
        return;
    g_array_unref(batch->items);
    g_string_free(batch->probe, true);
}

void sink_batch_add(struct sink_batch *batch, struct batch_item item, const GString *encoded)
{
    item.sent.bytes = (struct bytes){ g_memdup2(encoded->str, encoded->len + 1), encoded->len };
    g_array_append_val(batch->items, item);
    batch->bytes += encoded->len;
}

bool sink_batch_is_full(const struct sink_batch *batch)
{
    return batch->items->len >= records_max(batch) || batch->bytes >= bytes_max(batch);
}

void sink_batch_empty(struct sink_batch *batch)
{
    g_array_set_size(batch->items, 0);
    batch->bytes = batch->settled = batch->accepted = batch->refusals = 0;
    batch->request_size = records_max(batch);
    batch->probe_after = FIRST_PROBE_AFTER;
    batch->tries = MAX(batch->tries, USUAL_TRIES);
    batch->unexplained = 0;
    batch->probe_passes = false;
}

static void reopen(struct batch_item *item)
{
    item->sent.delivery = DELIVERY_PENDING;
    g_clear_pointer(&item->sent.refusal, g_free);
}

/* Says whether the refusals so far count. */
static void judge_refusals(struct sink_batch *batch, bool sink_works)
{
    for (size_t i = batch->settled; i < batch->items->len; i++) {
        struct batch_item *item = sink_batch_item(batch, i);
        if (!item->is_unconfirmed)
            continue;
        item->is_unconfirmed = false;
        item->is_retried = sink_works && item->sent.delivery == DELIVERY_DOUBTED;
        if (item->is_retried || !sink_works)
            reopen(item);
    }
}

/* The sink refuses at random, so it has shown nothing about the items that it still refuses. */
static void distrust_refusals(struct sink_batch *batch)
{
    batch->tries = UNRELIABLE_TRIES;
    batch->request_size = records_max(batch);
    batch->settled = 0;
    for (size_t i = 0; i < batch->items->len; i++) {
        struct batch_item *item = sink_batch_item(batch, i);
        if (item->is_retried && item->sent.delivery == DELIVERY_REFUSED &&
            item->retries < batch->tries)
            reopen(item);
    }
}

static bool send_probe(struct sink_batch *batch, struct attempt *attempt, GError **error)
{
    struct sink_item probe = { .bytes = bytes_of(batch->probe) };
    g_autoptr(GError) cause = NULL;
    (void)batch->sink->type->deliver(batch->sink->state, &probe, 1, attempt, &cause);
    g_autofree char *refusal = probe.refusal;
    const bool accepted = probe.delivery == DELIVERY_ACCEPTED;
    const bool had_refusals = batch->unexplained < UNEXPLAINED_BEFORE_PROBE;
    judge_refusals(batch, accepted);
    batch->probe_was_accepted |= accepted;
    batch->probe_after = accepted ? batch->probe_after * PROBE_SPACING : FIRST_PROBE_AFTER;
    batch->probe_passes = accepted && (batch->probe_passes || !had_refusals);
    if (accepted && !had_refusals)
        batch->tries = MAX(batch->tries, UNEXPLAINED_TRIES);
    batch->refusals = batch->unexplained = 0;
    return accepted || fail(error, ERROR_FAILED, "%s%s",
                            had_refusals ? "the sink takes nothing, so none is set aside: " : "",
                            cause ? cause->message : refusal);
}

/* The items of one request. */
typedef struct sink_request {
    struct batch_item **items;
    struct sink_item *sent; /* copies of theirs, side by side */
    size_t count, bytes;
} SinkRequest;

static void sink_request_clear(struct sink_request *request)
{
    g_free((void *)request->items);
    g_free(request->sent);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SinkRequest, sink_request_clear)

static struct sink_request take_pending(const struct sink_batch *batch)
{
    const size_t most = MIN(batch->request_size, batch->request_max);
    struct sink_request request = { g_new(struct batch_item *, most), g_new(struct sink_item, most),
                                    0, 0 };
    for (size_t i = batch->settled; i < batch->items->len && request.count < most; i++) {
        struct batch_item *item = sink_batch_item(batch, i);
        if (item->sent.delivery != DELIVERY_PENDING)
            continue;
        request.items[request.count] = item;
        request.sent[request.count++] = item->sent;
        request.bytes += item->sent.bytes.size;
    }
    return request;
}

static struct record_range range_of(const struct sink_request *request)
{
    const uint64_t first = request->items[0]->index;
    return (struct record_range){ first, request->items[request->count - 1]->index - first + 1 };
}

static void note_refusal(struct sink_batch *batch, struct batch_item *item)
{
    const bool is_doubted = item->sent.delivery == DELIVERY_DOUBTED;
    item->was_doubted |= is_doubted;
    item->is_unconfirmed = !item->is_checkpoint && !(item->is_retried && is_doubted);
    if (item->is_unconfirmed)
        return;
    if (item->is_retried && ++item->retries < batch->tries) {
        reopen(item);
        return;
    }
    item->sent.delivery = DELIVERY_REFUSED;
    batch->tries = MAX(batch->tries / 2, 1);
}

/* Takes the statuses back from the request. */
static void note_results(struct sink_batch *batch, const struct sink_request *request,
                         const struct attempt *attempt)
{
    const size_t before = batch->accepted;
    bool refused = false, relented = false;
    for (size_t i = 0; i < request->count; i++) {
        struct batch_item *item = request->items[i];
        item->sent = request->sent[i];
        if (item->sent.delivery == DELIVERY_ACCEPTED) {
            batch->accepted++;
            relented |= item->was_doubted;
        } else if (item->sent.delivery != DELIVERY_PENDING) {
            item->among = attempt->refusals_are_unnamed ? range_of(request) : item->among;
            note_refusal(batch, item);
            refused |= item->is_unconfirmed;
        }
    }
    const bool accepted = batch->accepted > before;
    if (accepted)
        judge_refusals(batch, true);
    batch->probe_was_accepted &= !accepted;
    if (relented)
        distrust_refusals(batch);
    batch->refusals = accepted ? 0 : batch->refusals + refused;
}

static enum attempt_fault judge_fault(struct sink_batch *batch, enum attempt_fault stated)
{
    const bool is_open = stated == FAULT_UNEXPLAINED && !batch->probe_passes;
    batch->unexplained = is_open ? batch->unexplained + 1 : 0;
    if (stated != FAULT_UNEXPLAINED)
        return stated;
    return batch->probe_passes ? FAULT_OF_ITEMS : FAULT_OF_SINK;
}

/* Refusals at random must not wear the requests down to single items. */
static size_t larger_request_size(const struct sink_batch *batch)
{
    const size_t growth = batch->tries == UNRELIABLE_TRIES ? 16 : 2;
    return MIN(growth * batch->request_size, records_max(batch));
}

static bool send_request(struct sink_batch *batch, const struct sink_request *request,
                         struct attempt *attempt, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const bool finished = batch->sink->type->deliver(batch->sink->state, request->sent,
                                                     request->count, attempt, &cause);
    const enum attempt_fault fault = judge_fault(batch, finished ? FAULT_OF_SINK : attempt->fault);
    if (fault != FAULT_OF_SINK && request->count == 1 &&
        request->sent->delivery == DELIVERY_PENDING) {
        request->sent->delivery = DELIVERY_DOUBTED;
        request->sent->refusal = g_strdup(cause->message);
    }
    if (finished)
        batch->request_size = larger_request_size(batch);
    else if (fault != FAULT_OF_SINK)
        batch->request_size = attempt->next_count ? attempt->next_count : (request->count + 1) / 2;
    note_results(batch, request, attempt);
    if (finished || fault == FAULT_OF_ITEMS)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool is_settled(const struct batch_item *item)
{
    return item->sent.delivery == DELIVERY_ACCEPTED ||
           (item->sent.delivery == DELIVERY_REFUSED && !item->is_unconfirmed);
}

bool sink_batch_attempt(struct sink_batch *batch, struct attempt *attempt, GError **error)
{
    g_auto(SinkRequest) request = take_pending(batch);
    const bool needs_probe =
        request.count == 0 || batch->refusals >= batch->probe_after ||
        (batch->unexplained >= UNEXPLAINED_BEFORE_PROBE && !request.items[0]->is_checkpoint);
    const bool fine = needs_probe ? send_probe(batch, attempt, error)
                                  : send_request(batch, &request, attempt, error);
    while (batch->settled < batch->items->len && is_settled(sink_batch_item(batch, batch->settled)))
        batch->settled++;
    return fine;
}
