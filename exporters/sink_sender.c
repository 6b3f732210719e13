#include "exporters/sink_sender.h"

#include <inttypes.h>

enum {
    BATCH_RECORDS = 1000,
    BATCH_BYTES = 2 << 20,
    REFUSED_MAX = 1000,
};

static const GTimeSpan stop_poll = 50 * G_TIME_SPAN_MILLISECOND;

/* Where an item's record is in the log. Indexes need not be consecutive, since records may have
 * been removed. */
struct item_origin {
    uint64_t index;
    int64_t received;
    bool is_revision; /* of a record that the cursor has passed */
};

/* A refused record that is not yet set aside, since the sink itself may be at fault. */
struct refused_record {
    struct item_origin origin;
    char *reason;
};

struct sink_sender {
    const struct forward_options *options;
    struct sink *sink;
    struct sink_cursor *cursor;
    struct cursor_state *state;
    struct forward_outcome outcome;

    /* The batch, which holds records in log order, or one checkpoint. */
    struct sink_item items[BATCH_RECORDS];
    struct item_origin origins[BATCH_RECORDS];
    size_t count, bytes;
    uint64_t position; /* after the last record that was added */
    GString *encoded;
    GArray *refused; /* the refused records between the cursor and the batch */

    struct backoff backoff;
    int64_t failing_since; /* 0 while all is well */
    bool gave_up;
};

G_GNUC_PRINTF(2, 3) static void notify(const struct sink_sender *sender, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = g_strdup_printf("%s: %s", sender->state->label, text);
    if (sender->options->notice)
        sender->options->notice(line, sender->options->context);
}

static bool is_stopping(const struct sink_sender *sender)
{
    return sender->options->stopping(sender->options->context);
}

bool sink_sender_pause(const struct sink_sender *sender, GTimeSpan span)
{
    const int64_t end = g_get_monotonic_time() + span;
    for (; span > 0 && !is_stopping(sender); span = end - g_get_monotonic_time())
        g_usleep((gulong)MIN(span, stop_poll));
    return !is_stopping(sender);
}

static void report_failure(struct sink_sender *sender, const GError *cause)
{
    g_autofree char *message = g_utf8_make_valid(cause->message, -1);
    if (g_strcmp0(message, sender->state->last_error) == 0 && sender->backoff.failures > 0)
        return;
    if (sender->options->retry_for != 0)
        notify(sender, "%s; trying again", message);
    g_free(sender->state->last_error);
    sender->state->last_error = g_steal_pointer(&message);
    g_autoptr(GError) unsaved = NULL;
    if (!sink_cursor_save(sender->cursor, &unsaved))
        notify(sender, "%s", unsaved->message);
}

/* False if there is to be no other attempt. */
static bool back_off(struct sink_sender *sender, const GError *cause, GTimeSpan retry_after)
{
    if (sender->gave_up || is_stopping(sender))
        return false;
    report_failure(sender, cause);
    const int64_t now = g_get_monotonic_time();
    if (sender->failing_since == 0)
        sender->failing_since = now;
    const GTimeSpan retry_for = sender->options->retry_for;
    const GTimeSpan left = retry_for < 0 ? INT64_MAX : retry_for - (now - sender->failing_since);
    const GTimeSpan wait = backoff_next(&sender->backoff, retry_after);
    sender->gave_up = left <= retry_after;
    return !sender->gave_up && sink_sender_pause(sender, MIN(wait, left));
}

static void note_progress(struct sink_sender *sender)
{
    sender->backoff = (struct backoff){ 0 };
    sender->failing_since = 0;
}

/* One attempt at the first `*window` pending items. It halves the window if the sink asks. */
static bool attempt_some(struct sink_sender *sender, size_t *window, struct attempt *attempt,
                         GError **error)
{
    g_autofree struct sink_item *tried = g_new(struct sink_item, *window);
    size_t count = 0;
    for (size_t i = 0; i < sender->count && count < *window; i++)
        if (sender->items[i].delivery == DELIVERY_PENDING)
            tried[count++] = sender->items[i];

    g_autoptr(GError) cause = NULL;
    const struct sink *sink = sender->sink;
    const bool finished = sink->type->deliver(sink->state, tried, count, attempt, &cause);
    const bool split = !finished && attempt->split;
    if (split && count == 1 && tried->delivery == DELIVERY_PENDING) {
        tried->delivery = DELIVERY_REFUSED;
        tried->refusal = g_strdup(cause->message);
    }
    for (size_t i = 0, taken = 0; taken < count; i++) {
        if (sender->items[i].delivery != DELIVERY_PENDING)
            continue;
        sender->items[i] = tried[taken++];
        if (sender->items[i].delivery == DELIVERY_ACCEPTED)
            note_progress(sender);
    }
    if (split)
        *window = (count + 1) / 2;
    else if (finished)
        *window = MIN(2 * *window, BATCH_RECORDS);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return finished || split;
}

static size_t count_finished(const struct sink_sender *sender)
{
    size_t finished = 0;
    while (finished < sender->count && sender->items[finished].delivery != DELIVERY_PENDING)
        finished++;
    return finished;
}

static bool deliver_batch(struct sink_sender *sender, GError **error)
{
    for (size_t window = sender->count; count_finished(sender) < sender->count;) {
        if (is_stopping(sender))
            return fail(error, ERROR_FAILED, "stopped");
        struct attempt attempt = { 0 };
        g_autoptr(GError) cause = NULL;
        if (!attempt_some(sender, &window, &attempt, &cause) &&
            !back_off(sender, cause, attempt.retry_after))
            return fail(error, ERROR_FAILED, "%s", cause->message);
    }
    return true;
}

static void add_encoded(struct sink_sender *sender, bool is_revisable)
{
    const size_t size = sender->encoded->len;
    sender->items[sender->count++] =
        (struct sink_item){ .bytes = { g_memdup2(sender->encoded->str, size + 1), size },
                            .is_revisable = is_revisable };
    sender->bytes += size;
    g_string_truncate(sender->encoded, 0);
}

static void empty_batch(struct sink_sender *sender)
{
    for (size_t i = 0; i < sender->count; i++) {
        g_free((void *)sender->items[i].bytes.at);
        g_free(sender->items[i].refusal);
    }
    sender->count = sender->bytes = 0;
}

static const char *refusal_of(const struct sink_item *item)
{
    return item->refusal ? item->refusal : "refused";
}

static void move_past(struct sink_sender *sender, struct item_origin origin)
{
    sender->state->next = origin.index + 1;
    sender->state->last_received = origin.received;
}

static void refused_record_clear(void *refused_record)
{
    g_free(((struct refused_record *)refused_record)->reason);
}

/* The sink has accepted something, so the records that it refused before were themselves at
 * fault. */
static void set_aside_refused(struct sink_sender *sender)
{
    for (guint i = 0; i < sender->refused->len; i++) {
        const struct refused_record *refused_record =
            &g_array_index(sender->refused, struct refused_record, i);
        notify(sender, "record %" PRIu64 " is set aside: %s", refused_record->origin.index,
               refused_record->reason);
        sink_cursor_set_aside(sender->cursor, refused_record->origin.index, refused_record->reason);
        move_past(sender, refused_record->origin);
        sender->outcome.set_aside++;
    }
    g_array_set_size(sender->refused, 0);
}

static bool save_progress(struct sink_sender *sender, bool recovered, GError **error)
{
    if (recovered && sender->state->last_error) {
        g_clear_pointer(&sender->state->last_error, g_free);
        notify(sender, "delivering again");
    }
    return sink_cursor_save(sender->cursor, error);
}

static void note_revision(struct sink_sender *sender, size_t position)
{
    const struct sink_item *item = &sender->items[position];
    if (item->delivery == DELIVERY_REFUSED)
        notify(sender, "record %" PRIu64 " keeps its earlier attribution there: %s",
               sender->origins[position].index, refusal_of(item));
    else
        sender->outcome.revised++;
}

bool sink_sender_flush(struct sink_sender *sender, GError **error)
{
    const bool finished = deliver_batch(sender, error);
    const uint64_t before = sender->state->next;
    const size_t count = count_finished(sender);
    for (size_t i = 0; i < count; i++) {
        if (sender->origins[i].is_revision) {
            note_revision(sender, i);
            continue;
        }
        if (sender->items[i].delivery == DELIVERY_REFUSED) {
            const struct refused_record refused_record = {
                sender->origins[i], g_strdup(refusal_of(&sender->items[i]))
            };
            g_array_append_val(sender->refused, refused_record);
            continue;
        }
        set_aside_refused(sender);
        move_past(sender, sender->origins[i]);
        sender->outcome.delivered++;
    }
    empty_batch(sender);
    if (sender->state->next > before && !save_progress(sender, finished, finished ? error : NULL))
        return false;
    return finished &&
           (sender->refused->len < REFUSED_MAX ||
            fail(error, ERROR_FAILED, "the sink refuses every record, so none is set aside: %s",
                 g_array_index(sender->refused, struct refused_record, 0).reason));
}

bool sink_sender_add(struct sink_sender *sender, const struct outgoing *record, GError **error)
{
    sender->sink->type->encode(sender->sink->state, sender->encoded, record);
    sender->origins[sender->count] =
        (struct item_origin){ event_index(record->stored),
                              event_number(record->stored, FIELD_RECEIVED), record->revision != 0 };
    if (!record->revision)
        sender->position = event_index(record->stored) + 1;
    add_encoded(sender, outgoing_is_revisable(record));
    return (sender->count < BATCH_RECORDS && sender->bytes < BATCH_BYTES) ||
           sink_sender_flush(sender, error);
}

bool sink_sender_send_checkpoint(struct sink_sender *sender,
                                 const struct outgoing_checkpoint *checkpoint, GError **error)
{
    if (!sink_sender_flush(sender, error))
        return false;
    sender->sink->type->encode_checkpoint(sender->sink->state, sender->encoded, checkpoint);
    add_encoded(sender, false);
    const bool delivered =
        deliver_batch(sender, error) &&
        (sender->items->delivery == DELIVERY_ACCEPTED ||
         fail(error, ERROR_FAILED, "the sink refuses %s: %s",
              sender->refused->len > 0 ? "records and checkpoints alike, so none is set aside"
                                       : "the checkpoint",
              refusal_of(sender->items)));
    empty_batch(sender);
    if (!delivered)
        return false;
    set_aside_refused(sender);
    sender->state->checkpointed = checkpoint->size;
    return save_progress(sender, true, error);
}

bool sink_sender_recover(struct sink_sender *sender, const GError *cause)
{
    empty_batch(sender);
    g_array_set_size(sender->refused, 0);
    sender->position = sender->state->next;
    return back_off(sender, cause, 0);
}

const struct cursor_state *sink_sender_cursor(const struct sink_sender *sender)
{
    return sender->state;
}

struct forward_outcome sink_sender_outcome(const struct sink_sender *sender)
{
    return sender->outcome;
}

bool sink_sender_takes_revisions(const struct sink_sender *sender)
{
    const struct sink *sink = sender->sink;
    return !sink->type->omits_attribution || !sink->type->omits_attribution(sink->state);
}

uint64_t sink_sender_position(const struct sink_sender *sender)
{
    return sender->position;
}

struct sink_sender *sink_sender_new(struct store *store, const struct destination *destination,
                                    const struct forward_options *options, GError **error)
{
    g_autoptr(SinkSender) sender = g_new0(struct sink_sender, 1);
    sender->options = options;
    sender->encoded = g_string_new(NULL);
    sender->refused = g_array_new(false, false, sizeof(struct refused_record));
    g_array_set_clear_func(sender->refused, refused_record_clear);
    sender->sink = sink_open(destination, options->stopping, options->context, error);
    if (!sender->sink)
        return NULL;
    g_autofree char *label = destination_label(destination);
    const char *key = destination->name ? destination->name : destination->url;
    sender->cursor = sink_cursor_open(store, key, label, error);
    if (!sender->cursor)
        return NULL;
    sender->state = sink_cursor_state(sender->cursor);
    sender->position = sender->state->next;
    return g_steal_pointer(&sender);
}

void sink_sender_free(struct sink_sender *sender)
{
    if (!sender)
        return;
    empty_batch(sender);
    sink_close(sender->sink);
    sink_cursor_close(sender->cursor);
    g_array_unref(sender->refused);
    g_string_free(sender->encoded, true);
    g_free(sender);
}
