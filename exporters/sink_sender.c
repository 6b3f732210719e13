#include "exporters/sink_sender.h"

#include <inttypes.h>

enum {
    BATCH_RECORDS = 1000,
    BATCH_BYTES = 2 << 20,
    DOUBTED_MAX = 1000,
};

static const GTimeSpan stop_poll = 50 * G_TIME_SPAN_MILLISECOND;

/* Indexes need not be consecutive, since records may have been removed. */
struct place {
    uint64_t index;
    int64_t received;
    bool is_revision; /* of a record that the cursor has passed */
};

struct doubt {
    struct place place;
    char *reason;
};

struct courier {
    const struct forward_options *options;
    struct sink *sink;
    struct sink_cursor *cursor;
    struct cursor_state *state;
    struct forward_outcome outcome;

    /* The batch, which holds records in log order, or one checkpoint. */
    struct parcel parcels[BATCH_RECORDS];
    struct place places[BATCH_RECORDS];
    size_t count, bytes;
    uint64_t position; /* after the last record that was added */
    GString *encoded;
    GArray *doubted; /* the records from the cursor up to the batch, which were refused */

    struct backoff backoff;
    int64_t failing_since; /* 0 while all is well */
    bool gave_up;
};

G_GNUC_PRINTF(2, 3) static void notify(const struct courier *courier, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = g_strdup_printf("%s: %s", courier->state->label, text);
    if (courier->options->notice)
        courier->options->notice(line, courier->options->context);
}

static bool is_stopping(const struct courier *courier)
{
    return courier->options->stopping(courier->options->context);
}

bool courier_pause(const struct courier *courier, GTimeSpan span)
{
    const int64_t end = g_get_monotonic_time() + span;
    for (; span > 0 && !is_stopping(courier); span = end - g_get_monotonic_time())
        g_usleep((gulong)MIN(span, stop_poll));
    return !is_stopping(courier);
}

static void report_failure(struct courier *courier, const GError *cause)
{
    g_autofree char *message = g_utf8_make_valid(cause->message, -1);
    if (g_strcmp0(message, courier->state->last_error) == 0 && courier->backoff.failures > 0)
        return;
    if (courier->options->retry_for != 0)
        notify(courier, "%s; trying again", message);
    g_free(courier->state->last_error);
    courier->state->last_error = g_steal_pointer(&message);
    g_autoptr(GError) unsaved = NULL;
    if (!sink_cursor_save(courier->cursor, &unsaved))
        notify(courier, "%s", unsaved->message);
}

/* False if there is to be no other attempt. */
static bool back_off(struct courier *courier, const GError *cause, GTimeSpan retry_after)
{
    if (courier->gave_up || is_stopping(courier))
        return false;
    report_failure(courier, cause);
    const int64_t now = g_get_monotonic_time();
    if (courier->failing_since == 0)
        courier->failing_since = now;
    const GTimeSpan patience = courier->options->retry_for;
    const GTimeSpan left = patience < 0 ? INT64_MAX : patience - (now - courier->failing_since);
    const GTimeSpan wait = backoff_next(&courier->backoff, retry_after);
    courier->gave_up = left <= retry_after;
    return !courier->gave_up && courier_pause(courier, MIN(wait, left));
}

static void note_progress(struct courier *courier)
{
    courier->backoff = (struct backoff){ 0 };
    courier->failing_since = 0;
}

/* One attempt at the first `*window` pending parcels. It halves the window if the sink asks. */
static bool attempt_some(struct courier *courier, size_t *window, struct attempt *attempt,
                         GError **error)
{
    g_autofree struct parcel *tried = g_new(struct parcel, *window);
    size_t count = 0;
    for (size_t i = 0; i < courier->count && count < *window; i++)
        if (courier->parcels[i].fate == FATE_PENDING)
            tried[count++] = courier->parcels[i];

    g_autoptr(GError) cause = NULL;
    const struct sink *sink = courier->sink;
    const bool settled = sink->type->deliver(sink->state, tried, count, attempt, &cause);
    const bool split = !settled && attempt->split;
    if (split && count == 1 && tried->fate == FATE_PENDING) {
        tried->fate = FATE_REFUSED;
        tried->refusal = g_strdup(cause->message);
    }
    for (size_t i = 0, taken = 0; taken < count; i++) {
        if (courier->parcels[i].fate != FATE_PENDING)
            continue;
        courier->parcels[i] = tried[taken++];
        if (courier->parcels[i].fate == FATE_DELIVERED)
            note_progress(courier);
    }
    if (split)
        *window = (count + 1) / 2;
    else if (settled)
        *window = MIN(2 * *window, BATCH_RECORDS);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return settled || split;
}

static size_t count_settled(const struct courier *courier)
{
    size_t settled = 0;
    while (settled < courier->count && courier->parcels[settled].fate != FATE_PENDING)
        settled++;
    return settled;
}

static bool deliver_batch(struct courier *courier, GError **error)
{
    for (size_t window = courier->count; count_settled(courier) < courier->count;) {
        if (is_stopping(courier))
            return fail(error, ERROR_FAILED, "stopped");
        struct attempt attempt = { 0 };
        g_autoptr(GError) cause = NULL;
        if (!attempt_some(courier, &window, &attempt, &cause) &&
            !back_off(courier, cause, attempt.retry_after))
            return fail(error, ERROR_FAILED, "%s", cause->message);
    }
    return true;
}

static void add_encoded(struct courier *courier, bool is_revisable)
{
    const size_t size = courier->encoded->len;
    courier->parcels[courier->count++] =
        (struct parcel){ .bytes = { g_memdup2(courier->encoded->str, size + 1), size },
                         .is_revisable = is_revisable };
    courier->bytes += size;
    g_string_truncate(courier->encoded, 0);
}

static void empty_batch(struct courier *courier)
{
    for (size_t i = 0; i < courier->count; i++) {
        g_free((void *)courier->parcels[i].bytes.at);
        g_free(courier->parcels[i].refusal);
    }
    courier->count = courier->bytes = 0;
}

static const char *refusal_of(const struct parcel *parcel)
{
    return parcel->refusal ? parcel->refusal : "refused";
}

static void move_past(struct courier *courier, struct place place)
{
    courier->state->next = place.index + 1;
    courier->state->last_received = place.received;
}

static void doubt_clear(void *doubt)
{
    g_free(((struct doubt *)doubt)->reason);
}

/* The sink has accepted something, so what it refused before was at fault itself. */
static void trust_sink(struct courier *courier)
{
    for (guint i = 0; i < courier->doubted->len; i++) {
        const struct doubt *doubt = &g_array_index(courier->doubted, struct doubt, i);
        notify(courier, "record %" PRIu64 " is set aside: %s", doubt->place.index, doubt->reason);
        sink_cursor_set_aside(courier->cursor, doubt->place.index, doubt->reason);
        move_past(courier, doubt->place);
        courier->outcome.set_aside++;
    }
    g_array_set_size(courier->doubted, 0);
}

static bool save_progress(struct courier *courier, bool recovered, GError **error)
{
    if (recovered && courier->state->last_error) {
        g_clear_pointer(&courier->state->last_error, g_free);
        notify(courier, "delivering again");
    }
    return sink_cursor_save(courier->cursor, error);
}

static void note_revision(struct courier *courier, size_t position)
{
    const struct parcel *parcel = &courier->parcels[position];
    if (parcel->fate == FATE_REFUSED)
        notify(courier, "record %" PRIu64 " keeps its earlier attribution there: %s",
               courier->places[position].index, refusal_of(parcel));
    else
        courier->outcome.revised++;
}

bool courier_flush(struct courier *courier, GError **error)
{
    const bool settled = deliver_batch(courier, error);
    const uint64_t before = courier->state->next;
    const size_t count = count_settled(courier);
    for (size_t i = 0; i < count; i++) {
        if (courier->places[i].is_revision) {
            note_revision(courier, i);
            continue;
        }
        if (courier->parcels[i].fate == FATE_REFUSED) {
            const struct doubt doubt = { courier->places[i],
                                         g_strdup(refusal_of(&courier->parcels[i])) };
            g_array_append_val(courier->doubted, doubt);
            continue;
        }
        trust_sink(courier);
        move_past(courier, courier->places[i]);
        courier->outcome.delivered++;
    }
    empty_batch(courier);
    if (courier->state->next > before && !save_progress(courier, settled, settled ? error : NULL))
        return false;
    return settled &&
           (courier->doubted->len < DOUBTED_MAX ||
            fail(error, ERROR_FAILED, "the sink refuses every record, so none is set aside: %s",
                 g_array_index(courier->doubted, struct doubt, 0).reason));
}

bool courier_add(struct courier *courier, const struct outgoing *record, GError **error)
{
    courier->sink->type->encode(courier->sink->state, courier->encoded, record);
    courier->places[courier->count] =
        (struct place){ event_index(record->stored), event_number(record->stored, FIELD_RECEIVED),
                        record->revision != 0 };
    if (!record->revision)
        courier->position = event_index(record->stored) + 1;
    add_encoded(courier, outgoing_is_revisable(record));
    return (courier->count < BATCH_RECORDS && courier->bytes < BATCH_BYTES) ||
           courier_flush(courier, error);
}

bool courier_send_checkpoint(struct courier *courier, const struct outgoing_checkpoint *checkpoint,
                             GError **error)
{
    if (!courier_flush(courier, error))
        return false;
    courier->sink->type->encode_checkpoint(courier->sink->state, courier->encoded, checkpoint);
    add_encoded(courier, false);
    const bool delivered =
        deliver_batch(courier, error) &&
        (courier->parcels->fate == FATE_DELIVERED ||
         fail(error, ERROR_FAILED, "the sink refuses %s: %s",
              courier->doubted->len > 0 ? "records and checkpoints alike, so none is set aside"
                                        : "the checkpoint",
              refusal_of(courier->parcels)));
    empty_batch(courier);
    if (!delivered)
        return false;
    trust_sink(courier);
    courier->state->checkpointed = checkpoint->size;
    return save_progress(courier, true, error);
}

bool courier_recover(struct courier *courier, const GError *cause)
{
    empty_batch(courier);
    g_array_set_size(courier->doubted, 0);
    courier->position = courier->state->next;
    return back_off(courier, cause, 0);
}

const struct cursor_state *courier_cursor(const struct courier *courier)
{
    return courier->state;
}

struct forward_outcome courier_outcome(const struct courier *courier)
{
    return courier->outcome;
}

bool courier_takes_revisions(const struct courier *courier)
{
    const struct sink *sink = courier->sink;
    return !sink->type->omits_attribution || !sink->type->omits_attribution(sink->state);
}

uint64_t courier_position(const struct courier *courier)
{
    return courier->position;
}

struct courier *courier_new(struct store *store, const struct destination *destination,
                            const struct forward_options *options, GError **error)
{
    g_autoptr(Courier) courier = g_new0(struct courier, 1);
    courier->options = options;
    courier->encoded = g_string_new(NULL);
    courier->doubted = g_array_new(false, false, sizeof(struct doubt));
    g_array_set_clear_func(courier->doubted, doubt_clear);
    courier->sink = sink_open(destination, options->stopping, options->context, error);
    if (!courier->sink)
        return NULL;
    g_autofree char *label = destination_label(destination);
    const char *key = destination->name ? destination->name : destination->url;
    courier->cursor = sink_cursor_open(store, key, label, error);
    if (!courier->cursor)
        return NULL;
    courier->state = sink_cursor_state(courier->cursor);
    courier->position = courier->state->next;
    return g_steal_pointer(&courier);
}

void courier_free(struct courier *courier)
{
    if (!courier)
        return;
    empty_batch(courier);
    sink_close(courier->sink);
    sink_cursor_close(courier->cursor);
    g_array_unref(courier->doubted);
    g_string_free(courier->encoded, true);
    g_free(courier);
}
