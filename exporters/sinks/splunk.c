/* The sink for Splunk's HTTP Event Collector, with indexer acknowledgement where the token has it.
 */
#include "base/duration.h"
#include "base/json/json.h"
#include "exporters/ocsf.h"
#include "exporters/sinks/sink.h"

#include <inttypes.h>

enum {
    HEC_PORT = 8088,
    FIRST_POLL_DELAY = 2 * G_TIME_SPAN_MILLISECOND,
    POLL_DELAY_MAX = 500 * G_TIME_SPAN_MILLISECOND,
    CODE_INVALID_CHANNEL = 11,
    CODE_ACKS_OFF = 14,
    UNUSED_ACK_ID = INT32_MAX,
};

/* What is known of whether the token has indexer acknowledgement. */
enum acks {
    ACKS_UNKNOWN,
    ACKS_PRESUMED_ON,
    ACKS_FAILING, /* nothing is posted until the ack endpoint answers as it should */
};

/* By Splunk's status code. The server's own words are never quoted, since they could hold the
 * token. */
static const struct hec_status {
    const char *text;
    bool event_at_fault;
} hec_statuses[] = {
    [1] = { "the token is disabled", false },
    [2] = { "the token is missing", false },
    [3] = { "the token is malformed", false },
    [4] = { "the token is invalid", false },
    [5] = { "no data", false },
    [6] = { "invalid data format", true },
    [7] = { "the token may not write to this index", false },
    [8] = { "internal error", false },
    [9] = { "the server is busy", false },
    [10] = { "the channel header did not arrive", false },
    [11] = { "invalid channel", false },
    [12] = { "the event is missing", true },
    [13] = { "the event is blank", true },
    [14] = { "acknowledgements are off for this token", false },
    [15] = { "invalid indexed fields", true },
};

struct splunk {
    const struct sink_settings *settings;
    struct client *client;
    char *url;
    char *channel;  /* the header, which a token without acknowledgements ignores */
    char *envelope; /* a JSON object of what all events share */
    GTimeSpan ack_timeout;
    bool needs_ack; /* an offered acknowledgement is awaited either way */
    enum acks acks;
};

static void close_splunk(void *sink)
{
    struct splunk *splunk = sink;
    g_clear_pointer(&splunk->client, client_free);
    g_free(splunk->url);
    g_free(splunk->channel);
    free(splunk->envelope);
    g_free(splunk);
}

static bool configure_acks(struct splunk *splunk, GError **error)
{
    if (!duration_parse(sink_option(splunk->settings, "ack_timeout", "2m"), &splunk->ack_timeout))
        return fail(error, ERROR_USAGE, "ack_timeout must be a length of time, such as 2m");
    const char *ack = sink_option(splunk->settings, "ack", "false");
    splunk->needs_ack = g_str_equal(ack, "true");
    if (!splunk->needs_ack && !g_str_equal(ack, "false"))
        return fail(error, ERROR_USAGE, "ack must be true or false");
    g_autofree char *guid = g_uuid_string_random();
    splunk->channel = g_strconcat("X-Splunk-Request-Channel: ", guid, NULL);
    return true;
}

static bool configure(struct splunk *splunk, GError **error)
{
    const struct sink_settings *settings = splunk->settings;
    const char *host = g_uri_get_host(settings->url);
    if (!host || !*host)
        return fail(error, ERROR_USAGE, "a Splunk sink needs a host, as in splunk+https://HOST");
    if (!settings->secret && !client_has_own_authorization(&settings->connection))
        return fail(error, ERROR_USAGE, "a Splunk sink needs a token: set AALOG_SPLUNK_TOKEN");

    /* A path is a proxy's prefix, with or without the collector's own after it. */
    g_auto(GStrv) path =
        g_regex_split_simple("/services/collector.*|/+$", g_uri_get_path(settings->url), 0, 0);
    const int port = g_uri_get_port(settings->url);
    splunk->url = g_uri_join(G_URI_FLAGS_ENCODED, settings->scheme + strlen("splunk+"), NULL, host,
                             port < 0 ? HEC_PORT : port, path[0] ? path[0] : "", NULL, NULL);
    g_autoptr(json_t) envelope =
        json_pack("{ss ss ss*}", "source", "aalog", "sourcetype",
                  sink_option(splunk->settings, "sourcetype", "ocsf:aalog"), "index",
                  sink_option(splunk->settings, "index", NULL));
    if (!envelope)
        return fail(error, ERROR_USAGE, "index and sourcetype must be UTF-8");
    splunk->envelope = json_dumps(envelope, JSON_COMPACT | JSON_EMBED);
    splunk->client = client_new(&settings->connection, error);
    if (splunk->client && settings->secret)
        client_authorize(splunk->client, "Splunk", settings->secret);
    return splunk->client && configure_acks(splunk, error);
}

static void *open_splunk(const struct sink_settings *settings, GError **error)
{
    struct splunk *splunk = g_new0(struct splunk, 1);
    splunk->settings = settings;
    if (!configure(splunk, error))
        g_clear_pointer(&splunk, close_splunk);
    return splunk;
}

static void begin_event(const struct splunk *splunk, GString *out, int64_t time)
{
    const int64_t ms = MAX(time, 0) / 1000; /* Splunk has no time before 1970 */
    g_string_append_printf(out, "{\"time\":%" PRId64 ".%03" PRId64 ",%s,\"event\":", ms / 1000,
                           ms % 1000, splunk->envelope);
}

static void encode(void *sink, GString *out, const struct outgoing *record)
{
    begin_event(sink, out, record->stored->values[FIELD_TIME].number);
    ocsf_append(out, record);
    g_string_append(out, "}\n");
}

static void encode_checkpoint(void *sink, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    begin_event(sink, out, checkpoint->time);
    ocsf_append_checkpoint(out, checkpoint);
    g_string_append(out, "}\n");
}

typedef struct answer {
    unsigned status;
    json_t *body; /* NULL unless it is JSON */
} Answer;

static void answer_clear(struct answer *answer)
{
    json_decref(answer->body);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

static json_int_t number(const struct answer *answer, const char *key)
{
    const json_t *value = json_object_get(answer->body, key);
    return json_is_integer(value) ? json_integer_value(value) : -1;
}

static struct hec_status hec_status_of(const struct answer *answer)
{
    const json_int_t code = number(answer, "code");
    if (code > 0 && code < (json_int_t)G_N_ELEMENTS(hec_statuses))
        return hec_statuses[code];
    switch (answer->status) {
    case HTTP_TOO_LARGE:
        return (struct hec_status){ "the request is too large", true };
    case HTTP_UNAUTHORIZED:
    case HTTP_FORBIDDEN:
        return (struct hec_status){ "the login is refused", false };
    case HTTP_TOO_MANY_REQUESTS:
    case HTTP_UNAVAILABLE:
        return (struct hec_status){ "the server is busy", false };
    default:
        return (struct hec_status){ "not an answer of the HTTP Event Collector", false };
    }
}

static bool fail_answer(const struct answer *answer, GError **error)
{
    return fail(error, ERROR_FAILED, "Splunk answered HTTP %u: %s", answer->status,
                hec_status_of(answer).text);
}

static bool post(struct splunk *splunk, const char *endpoint, const GString *body,
                 struct answer *answer, struct attempt *attempt, GError **error)
{
    g_autofree char *url = g_strconcat(splunk->url, "/services/collector/", endpoint, NULL);
    const char *headers[] = { "Content-Type: application/json", NO_EXPECT_HEADER, splunk->channel,
                              NULL };
    const struct client_request request = { .url = url,
                                            .headers = headers,
                                            .body = bytes_of(body) };
    struct client_reply reply;
    if (!client_post(splunk->client, &request, &reply, error))
        return false;
    attempt->retry_after = reply.retry_after;
    answer->status = reply.status;
    answer->body = json_loadb((const char *)reply.body.at, reply.body.size, 0, NULL);
    return true;
}

static bool ask_about_ack(struct splunk *splunk, json_int_t id, struct answer *answer,
                          struct attempt *attempt, GError **error)
{
    g_autoptr(GString) question = g_string_new(NULL);
    g_string_printf(question, "{\"acks\":[%" JSON_INTEGER_FORMAT "]}", id);
    return post(splunk, "ack", question, answer, attempt, error);
}

static bool fail_acks_off(struct splunk *splunk, GError **error)
{
    splunk->acks = ACKS_FAILING;
    return fail(error, ERROR_FAILED,
                "acknowledgements are off for this Splunk token; turn them on, or leave out "
                "ack=true, as you must for Splunk Cloud");
}

static bool fail_poll(struct splunk *splunk, const struct answer *answer, GError **error)
{
    splunk->acks = ACKS_FAILING;
    return fail_answer(answer, error) || fail_within(error, "asking for an acknowledgement: ");
}

/* Splunk knows no channel that has yet to post, which it says only if they are on. */
static bool shows_acks_on(const struct answer *answer)
{
    return json_object_get(answer->body, "acks") || number(answer, "code") == CODE_INVALID_CHANNEL;
}

/* Splunk takes a batch whether or not it can be asked about it, so posting is no way to find out.
 */
static bool check_acks(struct splunk *splunk, struct attempt *attempt, GError **error)
{
    if (splunk->acks == ACKS_PRESUMED_ON || (splunk->acks == ACKS_UNKNOWN && !splunk->needs_ack))
        return true;
    g_auto(Answer) answer = { 0 };
    if (!ask_about_ack(splunk, UNUSED_ACK_ID, &answer, attempt, error))
        return false;
    const bool are_off = number(&answer, "code") == CODE_ACKS_OFF;
    if (are_off && splunk->needs_ack)
        return fail_acks_off(splunk, error);
    if (splunk->acks == ACKS_FAILING && !are_off && !shows_acks_on(&answer))
        return fail_poll(splunk, &answer, error);
    splunk->acks = ACKS_PRESUMED_ON;
    return true;
}

/* A poll that fails uses up no acknowledgement, and a balancer may send the next one to the right
 * indexer. So only a refusal ends the wait early. */
static bool await_ack(struct splunk *splunk, json_int_t id, struct attempt *attempt, GError **error)
{
    const struct client_options *connection = &splunk->settings->connection;
    g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT, id);
    const int64_t start = g_get_monotonic_time();
    for (GTimeSpan delay = FIRST_POLL_DELAY;
         !connection->cancelled || !connection->cancelled(connection->context);
         delay = MIN(2 * delay, POLL_DELAY_MAX)) {
        g_auto(Answer) answer = { 0 };
        (void)ask_about_ack(splunk, id, &answer, attempt, NULL);
        if (json_is_true(json_object_get(json_object_get(answer.body, "acks"), key)))
            return true;
        if (answer.status / 100 == 4 && answer.status != HTTP_TOO_MANY_REQUESTS &&
            !shows_acks_on(&answer))
            return fail_poll(splunk, &answer, error);
        if (g_get_monotonic_time() - start >= splunk->ack_timeout) {
            splunk->acks = ACKS_FAILING;
            return fail(error, ERROR_FAILED, "Splunk did not acknowledge within ack_timeout");
        }
        g_usleep((gulong)delay);
    }
    return fail(error, ERROR_FAILED, "stopped before Splunk acknowledged");
}

static void blame_items(const struct answer *answer, struct sink_item *items, size_t count,
                        struct attempt *attempt)
{
    const struct hec_status status = hec_status_of(answer);
    const json_int_t culprit = number(answer, "invalid-event-number");
    if (number(answer, "code") <= 0)
        attempt->fault = sink_fault_of_status(answer->status); /* a proxy's, then */
    if (!status.event_at_fault)
        return;
    attempt->fault = FAULT_OF_ITEMS;
    if (culprit < 0 || culprit >= (json_int_t)count)
        return;
    /* Those before it may have been taken, but nothing promises so. They go again by themselves,
     * so that another invalid event cannot make them go a third time. */
    attempt->next_count = (size_t)culprit;
    items[culprit].delivery = DELIVERY_REFUSED;
    items[culprit].refusal = g_strdup(status.text);
}

static bool deliver(void *sink, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error)
{
    struct splunk *splunk = sink;
    g_autoptr(GString) body = sink_items_join(items, count);
    g_auto(Answer) answer = { 0 };
    if (!check_acks(splunk, attempt, error))
        return false;
    if (!post(splunk, "event", body, &answer, attempt, error)) {
        attempt->fault = FAULT_UNEXPLAINED;
        return false;
    }

    const json_int_t code = number(&answer, "code");
    const bool near_capacity = code == 24 || code == 25;
    if (answer.status != HTTP_OK || (code != 0 && !near_capacity)) {
        blame_items(&answer, items, count, attempt);
        return fail_answer(&answer, error);
    }
    const json_int_t ack = number(&answer, "ackId");
    if (ack >= 0 && !await_ack(splunk, ack, attempt, error))
        return false;
    sink_items_accept(items, count);
    return ack >= 0 || !splunk->needs_ack || fail_acks_off(splunk, error);
}

const struct sink_type splunk_sink = {
    .schemes = { "splunk+https", "splunk+http" },
    .options = { "index", "sourcetype", "ack", "ack_timeout" },
    .secret_variable = "AALOG_SPLUNK_TOKEN",
    .is_http = true,
    .open = open_splunk,
    .close = close_splunk,
    .encode = encode,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver,
};
