/* Decides which records and checkpoints are due; sink_sender.c delivers them. Hashing works on
 * whole blocks, so batches are sent from within one long scan, and a trickle of records is left to
 * accumulate for a moment. */
#include "exporters/forwarder.h"

#include "base/thread.h"
#include "event/trace.h"
#include "exporters/resend.h"
#include "exporters/revisions.h"
#include "exporters/sink_sender.h"
#include "query/history.h"

#include <stdatomic.h>

enum {
    ROUND_RECORDS = 1 << 16,
    SCAN_MIN_RECORDS = 1000, /* records; fewer wait for `batching_delay` */
};

static const GTimeSpan poll_interval = 250 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan batching_delay = G_TIME_SPAN_SECOND;
static const GTimeSpan attribution_wait = 5 * G_TIME_SPAN_SECOND;
static const GTimeSpan checkpoint_interval = G_TIME_SPAN_MINUTE;

struct forwarder {
    struct store *store;
    struct forward_options given, options; /* the latter's callbacks take the forwarder */
    struct sink_sender *sender;
    GThread *thread;
    atomic_bool stop;
    GError *failure;

    /* The log as of the next checkpoint to send, which waits for the records that it covers. */
    struct snapshot *target;
    int64_t checkpoint_due, scan_due; /* on the monotonic clock */
    uint64_t attributed_size; /* everything sent is attributed as of at least this log size */
};

struct round {
    struct sink_sender *sender;
    struct history *history;
    int64_t now;
    uint64_t end;
};

static bool is_stopping(void *context)
{
    struct forwarder *forwarder = context;
    return forwarder->stop ||
           (forwarder->given.stopping && forwarder->given.stopping(forwarder->given.context));
}

static void pass_notice(const char *text, void *context)
{
    const struct forwarder *forwarder = context;
    if (forwarder->given.notice)
        forwarder->given.notice(text, forwarder->given.context);
}

/* A span's ancestors arrive after it, and determine both whether it is an action and whom it
 * belongs to. */
static bool may_gain_attribution(const struct event *attributed)
{
    const enum kind kind = event_kind(attributed);
    if (event_has_trace_position(attributed))
        return kind == KIND_SPAN_REQUEST ||
               (kind == KIND_ACTION &&
                !(event_has(attributed, FIELD_PRINCIPAL) && event_has(attributed, FIELD_TEMPLATE)));
    return !event_has(attributed, FIELD_PRINCIPAL) &&
           (event_has(attributed, FIELD_TASK) || event_has(attributed, FIELD_CREDENTIAL));
}

/* Ends the round before a fresh record whose start, credential or ancestors may be on their way. */
static enum visit stop_at_unattributed(struct event *record, void *context, GError **error)
{
    struct round *round = context;
    const GTimeSpan age = round->now - event_number(record, FIELD_RECEIVED);
    if (ABS(age) >= attribution_wait)
        return VISIT_NEXT;
    if (!history_attribute(round->history, record, error))
        return VISIT_FAIL;
    if (!may_gain_attribution(record))
        return VISIT_NEXT;
    round->end = event_index(record);
    return VISIT_STOP;
}

static enum visit send_record(struct event *record, const struct record_hashes *hashes,
                              void *context, GError **error)
{
    const struct round *round = context;
    struct event attributed;
    struct outgoing outgoing = { .stored = record, .hashes = hashes };
    return outgoing_attribute(&outgoing, round->history, &attributed, error) &&
                   sink_sender_add(&outgoing, round->sender, error)
               ? VISIT_NEXT
               : VISIT_FAIL;
}

/* Revisions are sent first, so that the cursor never passes a span before the records that it
 * reattributes have been sent again. */
static bool send_revisions(struct forwarder *forwarder, struct snapshot *snapshot,
                           struct history *history, GError **error)
{
    if (!sink_sender_takes_revisions(forwarder->sender))
        return true;
    const uint64_t sent = sink_sender_position(forwarder->sender);
    const struct revision_scope scope = { sent, MAX(sent, forwarder->attributed_size) };
    if (!revisions_visit(snapshot, history, scope, sink_sender_add, forwarder->sender, error) ||
        !sink_sender_flush(forwarder->sender, error))
        return false;
    forwarder->attributed_size = snapshot_size(snapshot);
    return true;
}

static bool send_records(struct forwarder *forwarder, struct snapshot *snapshot, GError **error)
{
    g_auto(Selection) due;
    selection_init(&due);
    due.first = sink_sender_position(forwarder->sender);
    due.end = snapshot_size(snapshot);
    if (due.first >= due.end)
        return true;
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    source->aliases = forwarder->options.aliases;
    g_autoptr(History) history = history_new(source);
    struct round round = { forwarder->sender, history, g_get_real_time(), 0 };
    if (forwarder->options.mode == FORWARD_ALWAYS) {
        round.end = due.end = MIN(due.end, due.first + ROUND_RECORDS);
        if (!snapshot_scan(snapshot, &due, stop_at_unattributed, &round, error))
            return false;
        due.end = round.end;
        if (due.end == due.first || (due.end - due.first < SCAN_MIN_RECORDS &&
                                     g_get_monotonic_time() < forwarder->scan_due))
            return true;
        forwarder->scan_due = g_get_monotonic_time() + batching_delay;
    }
    struct outgoing_checkpoint checkpoint;
    if (!outgoing_checkpoint_of(snapshot, &checkpoint, error))
        return false;
    sink_sender_begin(forwarder->sender, source, &checkpoint);
    const bool sent = send_revisions(forwarder, snapshot, history, error) &&
                      snapshot_scan_hashed(snapshot, &due, send_record, &round, error) &&
                      sink_sender_flush(forwarder->sender, error);
    sink_sender_end(forwarder->sender);
    return sent;
}

static bool send_checkpoint(struct forwarder *forwarder, struct snapshot *snapshot, GError **error)
{
    struct outgoing_checkpoint checkpoint;
    return snapshot_size(snapshot) <= sink_sender_cursor(forwarder->sender)->checkpointed ||
           (outgoing_checkpoint_of(snapshot, &checkpoint, error) &&
            sink_sender_send_checkpoint(forwarder->sender, &checkpoint, error));
}

static bool send_all(struct forwarder *forwarder, GError **error)
{
    if (!forwarder->target)
        forwarder->target = snapshot_new(forwarder->store, error);
    return forwarder->target && send_records(forwarder, forwarder->target, error) &&
           send_checkpoint(forwarder, forwarder->target, error);
}

static bool send_what_is_due(struct forwarder *forwarder, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(forwarder->store, error);
    if (!snapshot || !send_records(forwarder, snapshot, error))
        return false;
    if (!forwarder->target && g_get_monotonic_time() >= forwarder->checkpoint_due &&
        snapshot_size(snapshot) > sink_sender_cursor(forwarder->sender)->checkpointed)
        forwarder->target = g_steal_pointer(&snapshot);
    if (!forwarder->target ||
        sink_sender_position(forwarder->sender) < snapshot_size(forwarder->target))
        return true;
    g_autoptr(Snapshot) reached = g_steal_pointer(&forwarder->target);
    const bool sent = send_checkpoint(forwarder, reached, error);
    forwarder->checkpoint_due = g_get_monotonic_time() + checkpoint_interval;
    return sent;
}

/* A failing sink may have refused revisions that were valid, so all become due again. */
static bool recover(struct forwarder *forwarder, const GError *cause)
{
    forwarder->attributed_size = 0;
    return sink_sender_recover(forwarder->sender, cause);
}

static bool forward_once(struct forwarder *forwarder, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;
        if (send_all(forwarder, &cause))
            return true;
        if (error_is(cause, ERROR_DAMAGED) || !recover(forwarder, cause)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

static bool forward_until_stopped(struct forwarder *forwarder, GError **error)
{
    struct sink_sender *sender = forwarder->sender;
    for (GTimeSpan delay = 0; sink_sender_pause(sender, delay);) {
        g_autoptr(GError) cause = NULL;
        const uint64_t before = sink_sender_position(sender);
        if (!send_what_is_due(forwarder, &cause) && !recover(forwarder, cause) &&
            !is_stopping(forwarder)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        delay = sink_sender_position(sender) >= before + SCAN_MIN_RECORDS ? 0 : poll_interval;
    }
    return true;
}

static bool forward_set_aside(struct forwarder *forwarder, GError **error)
{
    return resend_set_aside(forwarder->sender, forwarder->store, forwarder->options.aliases, error);
}

static void *run(void *context)
{
    static bool (*const modes[])(struct forwarder * forwarder, GError * *error) = {
        [FORWARD_ALWAYS] = forward_until_stopped,
        [FORWARD_ONCE] = forward_once,
        [FORWARD_SET_ASIDE] = forward_set_aside,
    };
    struct forwarder *forwarder = context;
    GError **error = &forwarder->failure;
    if (!modes[forwarder->options.mode](forwarder, error))
        g_prefix_error(error, "%s: ", sink_sender_cursor(forwarder->sender)->label);
    g_clear_pointer(&forwarder->target, snapshot_free);
    return NULL;
}

struct forwarder *forwarder_new(struct store *store, const struct destination *destination,
                                const struct forward_options *options, GError **error)
{
    g_autoptr(Forwarder) forwarder = g_new0(struct forwarder, 1);
    forwarder->store = store;
    forwarder->given = forwarder->options = *options;
    forwarder->options.stopping = is_stopping;
    forwarder->options.notice = pass_notice;
    forwarder->options.context = forwarder;
    forwarder->sender = sink_sender_new(store, destination, &forwarder->options, error);
    return forwarder->sender ? g_steal_pointer(&forwarder) : NULL;
}

void forwarder_start(struct forwarder *forwarder)
{
    forwarder->thread = thread_new("forward", run, forwarder);
}

bool forwarder_wait(struct forwarder *forwarder, struct forward_outcome *outcome, GError **error)
{
    g_clear_pointer(&forwarder->thread, g_thread_join);
    *outcome = sink_sender_outcome(forwarder->sender);
    if (!forwarder->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&forwarder->failure));
    return false;
}

void forwarder_free(struct forwarder *forwarder)
{
    if (!forwarder)
        return;
    forwarder->stop = true;
    g_clear_pointer(&forwarder->thread, g_thread_join);
    sink_sender_free(forwarder->sender);
    g_clear_error(&forwarder->failure);
    g_free(forwarder);
}
