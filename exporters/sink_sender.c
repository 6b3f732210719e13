#include "exporters/sink_sender.h"

#include "base/phrase.h"
#include "exporters/sink_batch.h"

#include <inttypes.h>

enum {
    FAILING_REFUSALS = 100 /* records in a row, after which a sink counts as failing */
};

static const GTimeSpan stop_poll = 50 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan long_wait = G_TIME_SPAN_MINUTE; /* is worth explaining */

struct sink_sender {
    const struct forward_options *options;
    struct sink *sink;
    struct sink_cursor *cursor;
    struct cursor_state *state;
    struct forward_outcome outcome;

    struct sink_batch batch; /* of records, of revisions or of one checkpoint */
    uint64_t position;       /* after the last record that was added */
    uint64_t probe_size;     /* of the checkpoint that is the batch's probe */
    GString *encoded;
    struct record_source *source; /* that the records being added come from, or NULL */

    struct backoff backoff;
    int64_t failing_since; /* 0 while all is well */
    bool gave_up;
    uint64_t set_aside_in_a_row;
    char *last_warning;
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
    if (sender->options->mode != FORWARD_SET_ASIDE && !sink_cursor_save(sender->cursor, &unsaved))
        notify(sender, "%s", unsaved->message);
}

/* False if there is to be no other attempt. */
static bool back_off(struct sink_sender *sender, const GError *cause, GTimeSpan retry_after)
{
    if (sender->gave_up || is_stopping(sender))
        return false;
    report_failure(sender, cause);
    if (sender->source)
        record_source_release(sender->source);
    const int64_t now = g_get_monotonic_time();
    if (sender->failing_since == 0)
        sender->failing_since = now;
    const GTimeSpan retry_for = sender->options->retry_for;
    const GTimeSpan left = retry_for < 0 ? INT64_MAX : retry_for - (now - sender->failing_since);
    const GTimeSpan wait = backoff_next(&sender->backoff, retry_after);
    sender->gave_up = left <= retry_after;
    return !sender->gave_up && sink_sender_pause(sender, MIN(wait, left));
}

static void pass_warning(struct sink_sender *sender, char *warning)
{
    if (!warning)
        return;
    if (g_strcmp0(warning, sender->last_warning) != 0)
        notify(sender, "the sink warns: %s", warning);
    g_free(sender->last_warning);
    sender->last_warning = warning;
}

/* False if there is to be no other attempt. */
static bool attempt_once(struct sink_sender *sender, GError **error)
{
    struct attempt attempt = { 0 };
    g_autoptr(GError) cause = NULL;
    const size_t before = sender->batch.accepted;
    const bool fine = sink_batch_attempt(&sender->batch, &attempt, &cause);
    pass_warning(sender, attempt.warning);
    if (sender->batch.accepted > before) {
        sender->backoff = (struct backoff){ 0 };
        sender->failing_since = 0;
    }
    if (fine)
        return true;
    if (attempt.retry_after >= long_wait)
        g_prefix_error(&cause, "asked to wait %" PRId64 " minutes: ",
                       attempt.retry_after / G_TIME_SPAN_MINUTE);
    return back_off(sender, cause, attempt.retry_after) ||
           fail(error, ERROR_FAILED, "%s", cause->message);
}

static bool deliver_batch(struct sink_sender *sender, GError **error)
{
    while (sender->batch.settled < sender->batch.items->len) {
        if (is_stopping(sender))
            return fail(error, ERROR_FAILED, "stopped");
        if (!attempt_once(sender, error))
            return false;
    }
    return true;
}

/* A sink that refuses much must not flood our own diagnostics, so a batch gets one notice. */
static void report_refusals(const struct sink_sender *sender)
{
    const struct batch_item *first = NULL;
    uint64_t count = 0;
    for (size_t i = 0; i < sender->batch.settled; i++) {
        const struct batch_item *item = sink_batch_item(&sender->batch, i);
        if (item->sent.delivery == DELIVERY_REFUSED && count++ == 0)
            first = item;
    }
    if (!first)
        return;
    g_autofree char *more =
        count > 1 ? g_strdup_printf(", like %s after it", format_count(count - 1).text) : NULL;
    notify(sender, "record %" PRIu64 " %s%s: %s", first->index,
           first->sent.is_revision ? "keeps its earlier attribution there" : "is set aside",
           more ? more : "", first->sent.refusal);
}

static void note_settled(struct sink_sender *sender, const struct batch_item *item)
{
    const bool accepted = item->sent.delivery == DELIVERY_ACCEPTED;
    if (item->sent.is_revision) {
        sender->outcome.revised += accepted;
        return;
    }
    if (!accepted)
        sink_cursor_set_aside(sender->cursor,
                              (struct set_aside){ item->index, item->among, item->sent.refusal });
    sender->set_aside_in_a_row = accepted ? 0 : sender->set_aside_in_a_row + 1;
    sender->outcome.delivered += accepted;
    sender->outcome.set_aside += !accepted;
    sender->state->next = item->index + 1;
    sender->state->last_received = item->received;
}

static bool save_progress(struct sink_sender *sender, bool recovered, GError **error)
{
    if (sender->set_aside_in_a_row >= FAILING_REFUSALS) {
        g_free(sender->state->last_error);
        sender->state->last_error = g_strdup("it refuses every record; see forward --set-aside");
    } else if (recovered && sender->state->last_error) {
        g_clear_pointer(&sender->state->last_error, g_free);
        notify(sender, "delivering again");
    }
    return sender->options->mode == FORWARD_SET_ASIDE || sink_cursor_save(sender->cursor, error);
}

bool sink_sender_flush(struct sink_sender *sender, GError **error)
{
    const bool finished = deliver_batch(sender, error);
    const uint64_t before = sender->state->next;
    report_refusals(sender);
    for (size_t i = 0; i < sender->batch.settled; i++)
        note_settled(sender, sink_batch_item(&sender->batch, i));
    sink_batch_empty(&sender->batch);
    return (sender->state->next == before ||
            save_progress(sender, finished, finished ? error : NULL)) &&
           finished;
}

bool sink_sender_add(const struct outgoing *record, void *context, GError **error)
{
    struct sink_sender *sender = context;
    const struct batch_item item = {
        .sent = { .is_revision = record->revision != 0,
                  .is_revisable = outgoing_is_revisable(record) },
        .index = event_index(record->stored),
        .received = event_number(record->stored, FIELD_RECEIVED),
    };
    sender->sink->type->encode(sender->sink->state, g_string_truncate(sender->encoded, 0), record);
    sink_batch_add(&sender->batch, item, sender->encoded);
    if (!record->revision)
        sender->position = item.index + 1;
    return !sink_batch_is_full(&sender->batch) || sink_sender_flush(sender, error);
}

void sink_sender_begin(struct sink_sender *sender, struct record_source *source,
                       const struct outgoing_checkpoint *checkpoint)
{
    struct sink_batch *batch = &sender->batch;
    sender->source = source;
    batch->probe_was_accepted &= sender->probe_size == checkpoint->size;
    sender->probe_size = checkpoint->size;
    sender->sink->type->encode_checkpoint(sender->sink->state, g_string_truncate(batch->probe, 0),
                                          checkpoint);
}

void sink_sender_end(struct sink_sender *sender)
{
    sender->source = NULL;
}

static bool deliver_checkpoint(struct sink_sender *sender,
                               const struct outgoing_checkpoint *checkpoint, GError **error)
{
    struct sink_batch *batch = &sender->batch;
    sender->sink->type->encode_checkpoint(sender->sink->state,
                                          g_string_truncate(sender->encoded, 0), checkpoint);
    sink_batch_add(batch, (struct batch_item){ .is_checkpoint = true }, sender->encoded);
    const struct sink_item *sent = &sink_batch_item(batch, 0)->sent;
    const bool delivered =
        deliver_batch(sender, error) &&
        (sent->delivery == DELIVERY_ACCEPTED ||
         fail(error, ERROR_FAILED, "the sink refuses the checkpoint: %s", sent->refusal));
    sink_batch_empty(batch);
    return delivered;
}

bool sink_sender_send_checkpoint(struct sink_sender *sender,
                                 const struct outgoing_checkpoint *checkpoint, GError **error)
{
    const bool was_probe =
        sender->batch.probe_was_accepted && sender->probe_size == checkpoint->size;
    if (!was_probe && !deliver_checkpoint(sender, checkpoint, error))
        return false;
    sender->state->checkpointed = checkpoint->size;
    return save_progress(sender, true, error);
}

bool sink_sender_recover(struct sink_sender *sender, const GError *cause)
{
    sink_batch_empty(&sender->batch);
    sender->position = sender->state->next;
    return back_off(sender, cause, 0);
}

void sink_sender_send_singly(struct sink_sender *sender)
{
    sender->batch.request_max = 1;
}

bool sink_sender_replace_set_aside(struct sink_sender *sender, uint64_t end, uint64_t removed,
                                   GError **error)
{
    sender->outcome.removed = removed;
    return sink_cursor_replace_set_aside(sender->cursor, end, error);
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
    return !sink->type->takes_revisions || sink->type->takes_revisions(sink->state);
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
    sender->sink = sink_open(destination, options->stopping, options->context, error);
    if (!sender->sink)
        return NULL;
    sink_batch_init(&sender->batch, sender->sink);
    g_autofree char *label = destination_label(destination);
    const char *key = destination->name ? destination->name : destination->url;
    const bool resends = options->mode == FORWARD_SET_ASIDE;
    sender->cursor =
        (resends ? sink_cursor_open_shared : sink_cursor_open)(store, key, label, error);
    if (!sender->cursor)
        return NULL;
    sender->state = sink_cursor_state(sender->cursor);
    if (resends) {
        sender->state->next = 0;
        g_clear_pointer(&sender->state->last_error, g_free);
    }
    sender->position = sender->state->next;
    return g_steal_pointer(&sender);
}

void sink_sender_free(struct sink_sender *sender)
{
    if (!sender)
        return;
    sink_batch_clear(&sender->batch);
    sink_close(sender->sink);
    sink_cursor_close(sender->cursor);
    g_free(sender->last_warning);
    g_string_free(sender->encoded, true);
    g_free(sender);
}
