#include "collector/ship/shipper.h"

#include "base/text.h"
#include "collector/ship/shipper_gaps.h"
#include "collector/ship/spool.h"
#include "event/canonical.h"

#include <inttypes.h>

enum {
    BODY_BYTES = 512 << 10,
    BODIES_IN_A_FULL_SPOOL = 4, /* at least, since they are dropped whole */
};

static const GTimeSpan reminder_interval = G_TIME_SPAN_MINUTE;
static const GTimeSpan retry_after_max = 5 * G_TIME_SPAN_MINUTE; /* a spool fills meanwhile */

struct shipper {
    struct shipper_options options;
    struct spool *spool;
    size_t body_bytes;
    enum body_kind added_kind;
    enum component last_component;
    struct shipper_counts counts;

    /* On the monotonic clock. */
    int64_t failing_since; /* 0 while all is well */
    int64_t retry_time;
    int64_t reminder_time;
    unsigned failing_status; /* 0 for no reply */
    struct backoff backoff;
};

G_GNUC_PRINTF(2, 3) static void notice(const struct shipper *shipper, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    shipper->options.notice(text, shipper->options.context);
}

struct shipper *shipper_new(const struct shipper_options *options)
{
    gaps_prepare(options->state);
    struct shipper *shipper = g_new(struct shipper, 1);
    *shipper = (struct shipper){
        .options = *options,
        .spool = spool_open(options->state),
        .body_bytes = MIN(BODY_BYTES, options->spool_limit / BODIES_IN_A_FULL_SPOOL),
        .added_kind = BODY_KEPT,
        .last_component = COMPONENT_HARNESS,
    };
    spool_retry_set_aside(shipper->spool);
    state_run(options->state, "CREATE TABLE IF NOT EXISTS last_seen (component)", "");
    const int64_t saved = state_run(options->state, "SELECT component FROM last_seen", "");
    if (saved > COMPONENT_UNKNOWN && saved < COMPONENT_LOG)
        shipper->last_component = (enum component)saved;
    return shipper;
}

void shipper_free(struct shipper *shipper)
{
    if (!shipper)
        return;
    spool_free(shipper->spool);
    g_free(shipper);
}

/* The same for every spelling of a collector's URL. Its path may hold a secret. */
static char *digest_of_url(const char *url)
{
    g_autoptr(GUri) parsed =
        g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE | G_URI_FLAGS_ENCODED, NULL);
    g_autofree char *text = parsed ? g_uri_to_string(parsed) : g_strdup(url);
    g_auto(GStrv) parts = g_regex_split_simple("/*(?:/v1/events/*)?$", text, G_REGEX_RAW, 0);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, parts[0], -1);
}

bool shipper_claim_spool(struct shipper *shipper, const char *url, bool may_redirect,
                         GError **error)
{
    struct state_db *state = shipper->options.state;
    g_autofree char *digest = digest_of_url(url);
    state_run(state, "CREATE TABLE IF NOT EXISTS collector (url_digest)", "");
    if (!may_redirect && !shipper_is_drained(shipper) &&
        state_run(state, "SELECT url_digest != ? FROM collector", "t", digest))
        return fail(error, ERROR_USAGE,
                    "the spool holds events for another collector; add --yes to send them to this "
                    "one, or give this one its own --spool");
    state_run(state, "REPLACE INTO collector (rowid, url_digest) VALUES (1, ?)", "t", digest);
    return state_commit(state, error);
}

void shipper_set_input(struct shipper *shipper, bool can_wait)
{
    shipper->added_kind = can_wait ? BODY_KEPT : BODY_PIPED;
}

/* Remembers the component to report gaps under. Never the model, since a gap that it reports would
 * not count. */
static void note_component(struct shipper *shipper, enum component component)
{
    if (component == shipper->last_component || component == COMPONENT_MODEL)
        return;
    shipper->last_component = component;
    state_run(shipper->options.state, "REPLACE INTO last_seen (rowid, component) VALUES (1, ?)",
              "i", (int64_t)component);
}

void shipper_add(struct shipper *shipper, const struct batch *batch)
{
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t i = 0; i < batch_count(batch); i++) {
        struct event event;
        event_init(&event);
        batch_get(batch, i, &event);
        if (event_kind(&event) == KIND_LOG_REJECT) {
            gaps_add_refusal(shipper->options.state, &event, shipper->last_component);
            continue;
        }
        if (batch_source_is_default(batch, i)) /* the collector's default is the token's name */
            event_unset(&event, FIELD_SOURCE);
        canonical_append(body, &event);
        put_u8(body, '\n');
        if (body->len >= shipper->body_bytes || i + 1 == batch_count(batch)) {
            spool_append(shipper->spool, bytes_of(body), shipper->added_kind);
            g_string_truncate(body, 0);
            note_component(shipper, event_component(&event));
        }
    }
}

static void count_receipt(struct shipper *shipper, const struct receipt *receipt)
{
    shipper->counts.accepted += receipt->accepted;
    shipper->counts.duplicates += receipt->duplicates;
    shipper->counts.rejected += receipt->rejected;
    if (receipt->rejected == 0)
        return;
    notice(shipper, "the collector rejected %" PRIu64 " of the events sent", receipt->rejected);
    for (guint i = 0; i < receipt->causes->len; i++)
        notice(shipper, "the collector says: %s", (const char *)receipt->causes->pdata[i]);
}

/* The gap tells the collector that the event is missing for now. */
static void set_aside(struct shipper *shipper, struct bytes line, bool has_gap)
{
    const bool has_room =
        spool_bytes(shipper->spool, BODY_SET_ASIDE) < shipper->options.spool_limit;
    notice(shipper, "an event of %zu bytes is too large for the collector; %s", line.size,
           has_room ? "it stays in the spool, and the next run tries it again"
                    : "dropped it, since the spool is full of such events");
    if (has_room)
        spool_append(shipper->spool, line, BODY_SET_ASIDE);
    if (!has_gap)
        gaps_add_lines(shipper->options.state, line, "too large for the collector");
    shipper->counts.rejected += has_room;
    shipper->counts.dropped += !has_room;
}

/* Makes one request, and advances `lines` past what it settled. */
static bool send_some(struct shipper *shipper, enum body_kind kind, struct bytes *lines,
                      struct client_reply *reply, GError **error)
{
    struct collector_client *client = shipper->options.client;
    struct bytes rest = *lines;
    g_auto(Receipt) receipt = { 0 };
    const bool is_settled = collector_send_events(client, &rest, &receipt, error);
    *reply = receipt.reply;
    if (!is_settled)
        return false;
    /* Setting a gap aside would only make another. */
    if (receipt.is_too_large && text_starts(receipt.lines, "{\"kind\":\"gap\""))
        return collector_fail_with(client, reply, error);
    if (receipt.is_too_large)
        set_aside(shipper, receipt.lines, kind == BODY_RETRIED);
    count_receipt(shipper, &receipt);
    *lines = rest;
    return true;
}

/* What is not settled stays at the front of the spool. */
static bool send_first(struct shipper *shipper, const struct spooled *first,
                       struct client_reply *reply, GError **error)
{
    struct bytes lines = bytes_of(first->body);
    bool is_sent = true;
    while (is_sent && lines.size > 0)
        is_sent = send_some(shipper, first->kind, &lines, reply, error);
    spool_shorten(shipper->spool, first, lines);
    return is_sent;
}

static void record_failure(struct shipper *shipper, const struct client_reply *reply,
                           const char *cause)
{
    const int64_t now = g_get_monotonic_time();
    if (!shipper->failing_since || reply->status != shipper->failing_status ||
        now >= shipper->reminder_time) {
        notice(shipper, "cannot deliver, and will retry: %s", cause);
        shipper->reminder_time = now + reminder_interval;
    }
    if (!shipper->failing_since)
        shipper->failing_since = now;
    shipper->failing_status = reply->status;
    shipper->retry_time =
        now + backoff_next(&shipper->backoff, MIN(reply->retry_after, retry_after_max));
}

static void record_success(struct shipper *shipper)
{
    if (shipper->failing_since)
        notice(shipper, "delivering again");
    shipper->failing_since = 0;
    shipper->backoff = (struct backoff){ 0 };
}

/* Waits until the spool is empty, so that the losses of one outage are merged into few gaps. */
static void spool_gaps(struct shipper *shipper)
{
    if (spool_bytes(shipper->spool, BODIES_TO_SEND) > 0 ||
        !gaps_are_waiting(shipper->options.state))
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    gaps_take(shipper->options.state, lines);
    if (lines->len > 0)
        spool_append(shipper->spool, bytes_of(lines), BODY_KEPT);
}

bool shipper_deliver(struct shipper *shipper, GError **error)
{
    for (;;) {
        if (state_lend(shipper->options.state)) { /* to `erase` */
            spool_free(shipper->spool);
            shipper->spool = spool_open(shipper->options.state);
        }
        const bool due = g_get_monotonic_time() >= shipper->retry_time;
        if (due)
            spool_gaps(shipper);
        if (!state_commit(shipper->options.state, error))
            return false;
        g_auto(Spooled) first =
            due ? spool_first(shipper->spool, BODIES_TO_SEND) : (struct spooled){ 0 };
        if (!first.body)
            return true;
        struct client_reply reply = { 0 };
        g_autoptr(GError) problem = NULL;
        if (!send_first(shipper, &first, &reply, &problem)) {
            record_failure(shipper, &reply, problem->message);
            return state_commit(shipper->options.state, error);
        }
        record_success(shipper);
    }
}

bool shipper_is_full(const struct shipper *shipper, uint64_t limit)
{
    return spool_bytes(shipper->spool, BODY_KEPT) >= MAX(limit, 1);
}

bool shipper_trim(struct shipper *shipper, uint64_t limit, GError **error)
{
    const uint64_t dropped_before = shipper->counts.dropped;
    while (spool_bytes(shipper->spool, BODY_PIPED) > limit) {
        g_auto(Spooled) first = spool_first(shipper->spool, BODY_PIPED);
        if (!first.body)
            break;
        gaps_add_lines(shipper->options.state, bytes_of(first.body),
                       "the shipper's spool was full");
        shipper->counts.dropped += text_count_lines(bytes_of(first.body));
        spool_shorten(shipper->spool, &first, (struct bytes){ 0 });
    }
    if (!state_commit(shipper->options.state, error))
        return false;
    if (shipper->counts.dropped > dropped_before)
        notice(shipper,
               "the spool is full: dropped the oldest %" PRIu64 " events of a pipe, as a gap",
               shipper->counts.dropped - dropped_before);
    return true;
}

bool shipper_is_drained(const struct shipper *shipper)
{
    return spool_bytes(shipper->spool, BODIES_TO_SEND) == 0 &&
           !gaps_are_waiting(shipper->options.state);
}

GTimeSpan shipper_outage(const struct shipper *shipper)
{
    return shipper->failing_since ? MAX(1, g_get_monotonic_time() - shipper->failing_since) : 0;
}

struct shipper_counts shipper_counts(const struct shipper *shipper)
{
    return shipper->counts;
}
