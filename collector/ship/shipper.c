#include "collector/ship/shipper.h"

#include "collector/ship/shipper_gaps.h"
#include "collector/ship/spool.h"
#include "event/canonical.h"

#include <inttypes.h>

enum {
    BODY_BYTES = 512 << 10,
    BODIES_IN_A_FULL_SPOOL = 4, /* at least, since they are dropped whole */
    REJECTIONS_SHOWN = 10,      /* of one request */
    REPLY_TEXT_SHOWN = 200,
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_TOO_LARGE = 413,
};

static const char events_route[] = "/v1/events";
static const GTimeSpan reminder_interval = G_TIME_SPAN_MINUTE;

struct shipper {
    struct shipper_options options;
    struct spool *spool;
    char *url;
    char *authorization; /* the header, or NULL */
    size_t body_bytes;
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

static char *events_url(const char *collector)
{
    g_autoptr(GString) url = g_string_new(collector);
    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    return g_strconcat(url->str, g_str_has_suffix(url->str, events_route) ? "" : events_route,
                       NULL);
}

struct shipper *shipper_new(const struct shipper_options *options)
{
    gaps_prepare(options->state);
    struct shipper *shipper = g_new(struct shipper, 1);
    *shipper = (struct shipper){
        .options = *options,
        .spool = spool_open(options->state),
        .url = events_url(options->url),
        .authorization =
            options->token ? g_strconcat("Authorization: Bearer ", options->token, NULL) : NULL,
        .body_bytes = MIN(BODY_BYTES, options->spool_limit / BODIES_IN_A_FULL_SPOOL),
        .last_component = COMPONENT_HARNESS,
    };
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
    g_free(shipper->url);
    g_free(shipper->authorization);
    g_free(shipper);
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
            spool_append(shipper->spool, bytes_of(body));
            g_string_truncate(body, 0);
            note_component(shipper, event_component(&event));
        }
    }
}

static uint64_t count_lines(const GString *body)
{
    uint64_t lines = 0;
    for (size_t i = 0; i < body->len; i++)
        lines += body->str[i] == '\n';
    return lines;
}

/* A copy of the server's text for a message: truncated, and without the token if it echoed that. */
static char *reply_excerpt(const struct shipper *shipper, const char *text)
{
    GString *quoted = g_string_new(text);
    if (shipper->options.token)
        g_string_replace(quoted, shipper->options.token, "[token]", 0);
    return g_string_free(g_string_truncate(quoted, REPLY_TEXT_SHOWN), FALSE);
}

static void report_rejections(const struct shipper *shipper, uint64_t count, const json_t *errors)
{
    notice(shipper, "the collector rejected %" PRIu64 " of the events sent", count);
    for (size_t i = 0; i < MIN(json_array_size(errors), REJECTIONS_SHOWN); i++) {
        g_autofree char *cause =
            reply_excerpt(shipper, json_text_at(json_array_get(errors, i), "message"));
        notice(shipper, "the collector says: %s", cause);
    }
}

/* Any server can answer 200. Only counts that add up to the number of events sent show that a
 * collector has processed them all. */
static bool read_reply_counts(struct shipper *shipper, const GString *body, json_t *answer)
{
    json_int_t counts[3];
    if (json_unpack(answer, "{sI sI sI}", "accepted", &counts[0], "duplicates", &counts[1],
                    "rejected", &counts[2]) != 0)
        return false;
    uint64_t unaccounted = count_lines(body);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if ((uint64_t)counts[i] > unaccounted)
            return false;
        unaccounted -= (uint64_t)counts[i];
    }
    if (unaccounted > 0)
        return false;
    shipper->counts.accepted += (uint64_t)counts[0];
    shipper->counts.duplicates += (uint64_t)counts[1];
    shipper->counts.rejected += (uint64_t)counts[2];
    if (counts[2] > 0)
        report_rejections(shipper, (uint64_t)counts[2], json_object_get(answer, "errors"));
    return true;
}

static void drop_first(struct shipper *shipper, const GString *body, const char *cause)
{
    gaps_add_lines(shipper->options.state, bytes_of(body), cause);
    shipper->counts.dropped += count_lines(body);
    spool_remove_first(shipper->spool);
}

/* After a 413, splits the first body in two, or turns a single event into a gap. False if the body
 * is a single gap, which cannot be made smaller. */
static bool split_oversized(struct shipper *shipper, const GString *body)
{
    const char *last = body->str + body->len - 1;
    const char *middle = strchr(body->str + body->len / 2, '\n');
    if (middle == last)
        middle = memrchr(body->str, '\n', body->len - 1);
    if (!middle && g_str_has_prefix(body->str, "{\"kind\":\"gap\""))
        return false;
    if (!middle) {
        notice(shipper, "dropped an event of %zu bytes, too large for the collector", body->len);
        drop_first(shipper, body, "too large for the collector");
        return true;
    }
    struct cursor in = cursor_over(bytes_of(body));
    const struct bytes front = cursor_bytes(&in, (size_t)(middle - body->str) + 1);
    spool_remove_first(shipper->spool);
    spool_prepend(shipper->spool, cursor_bytes(&in, in.left));
    spool_prepend(shipper->spool, front);
    shipper->body_bytes = MIN(shipper->body_bytes, front.size);
    return true;
}

static bool fail_with_reply(const struct shipper *shipper, unsigned status, const json_t *answer,
                            GError **error)
{
    if (status == HTTP_OK)
        return fail(error, ERROR_FAILED, "the reply is not a collector's receipt");
    const char *hint = "";
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        hint = shipper->options.token ? "; check the token" : "; no token was given";
    g_autofree char *cause = reply_excerpt(shipper, json_text_at(answer, "error"));
    return fail(error, ERROR_FAILED, "HTTP %u%s%s%s", status, *cause ? ": " : "", cause, hint);
}

static bool send_first(struct shipper *shipper, const GString *body, struct client_reply *reply,
                       GError **error)
{
    const struct client_request request = {
        .url = shipper->url,
        .headers = (const char *const[]){ "Content-Type: application/x-ndjson",
                                          shipper->authorization, NULL },
        .body = bytes_of(body),
    };
    if (!client_post(shipper->options.client, &request, reply, error))
        return false;
    if (reply->status == HTTP_TOO_LARGE && split_oversized(shipper, body))
        return true;
    g_autoptr(json_t) answer = json_loadb((const char *)reply->body.at, reply->body.size, 0, NULL);
    if (reply->status != HTTP_OK || !read_reply_counts(shipper, body, answer))
        return fail_with_reply(shipper, reply->status, answer, error);
    spool_remove_first(shipper->spool);
    return true;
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
    shipper->retry_time = now + backoff_next(&shipper->backoff, reply->retry_after);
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
    if (spool_bytes(shipper->spool) > 0 || !gaps_are_waiting(shipper->options.state))
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    gaps_take(shipper->options.state, lines);
    if (lines->len > 0)
        spool_append(shipper->spool, bytes_of(lines));
}

bool shipper_deliver(struct shipper *shipper, GError **error)
{
    for (;;) {
        const bool due = g_get_monotonic_time() >= shipper->retry_time;
        if (due)
            spool_gaps(shipper);
        if (!state_commit(shipper->options.state, error))
            return false;
        g_autoptr(GString) body = due ? spool_first(shipper->spool) : NULL;
        if (!body)
            return true;
        struct client_reply reply = { 0 };
        g_autoptr(GError) problem = NULL;
        if (!send_first(shipper, body, &reply, &problem)) {
            record_failure(shipper, &reply, problem->message);
            return true;
        }
        record_success(shipper);
    }
}

bool shipper_trim(struct shipper *shipper, GError **error)
{
    const uint64_t dropped_before = shipper->counts.dropped;
    while (spool_bytes(shipper->spool) > shipper->options.spool_limit) {
        g_autoptr(GString) body = spool_first(shipper->spool);
        if (!body)
            break;
        drop_first(shipper, body, "the shipper's spool was full");
    }
    if (!state_commit(shipper->options.state, error))
        return false;
    if (shipper->counts.dropped > dropped_before)
        notice(shipper, "the spool is full: dropped its oldest %" PRIu64 " events, as a gap",
               shipper->counts.dropped - dropped_before);
    return true;
}

bool shipper_is_drained(const struct shipper *shipper)
{
    return spool_bytes(shipper->spool) == 0 && !gaps_are_waiting(shipper->options.state);
}

GTimeSpan shipper_outage(const struct shipper *shipper)
{
    return shipper->failing_since ? MAX(1, g_get_monotonic_time() - shipper->failing_since) : 0;
}

struct shipper_counts shipper_counts(const struct shipper *shipper)
{
    return shipper->counts;
}
