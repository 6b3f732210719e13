/* The sink for Microsoft Sentinel, through the Logs Ingestion API of Azure Monitor. Each row is an
 * OCSF event with one more column, TimeGenerated. */
#include "base/json/json.h"
#include "event/timestamp.h"
#include "exporters/ocsf.h"
#include "exporters/ocsf_shorten.h"
#include "exporters/sinks/sink.h"
#include "net/client/oauth.h"

#define SECRET_VARIABLE "AALOG_SENTINEL_SECRET"

enum {
    ROW_MAX_BYTES = 64000, /* Azure would truncate a column of over 64 KB, and say nothing */
    CALL_MAX_BYTES = 1000000,
    BATCH_BYTES = CALL_MAX_BYTES - 2 * ROW_MAX_BYTES,
};

struct sentinel {
    struct client *client;
    struct oauth *oauth; /* NULL if the headers hold an Authorization */
    char *url;
};

static void close_sentinel(void *sink)
{
    struct sentinel *sentinel = sink;
    client_free(sentinel->client);
    oauth_free(sentinel->oauth);
    g_free(sentinel->url);
    g_free(sentinel);
}

static bool configure_login(struct sentinel *sentinel, const struct sink_settings *settings,
                            GError **error)
{
    const char *tenant = sink_option(settings, "tenant", "");
    const char *client_id = sink_option(settings, "client_id", "");
    if (!g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9.-]*\\z", tenant, 0, 0) || !*client_id)
        return fail(error, ERROR_USAGE,
                    "a Sentinel sink needs the application's ids: add ?tenant=ID&client_id=ID");
    if (!settings->secret)
        return fail(error, ERROR_USAGE,
                    "a Sentinel sink needs the application's client secret: set " SECRET_VARIABLE);
    const char *authority = sink_option(settings, "authority", "https://login.microsoftonline.com");
    g_autofree char *url = g_build_path("/", authority, tenant, "oauth2/v2.0/token", NULL);
    const struct oauth_credentials credentials = {
        url, client_id, settings->secret,
        sink_option(settings, "scope", "https://monitor.azure.com/.default")
    };
    sentinel->oauth = oauth_new(&credentials, &settings->connection, error);
    return sentinel->oauth || fail_within(error, "authority: ");
}

static bool configure(struct sentinel *sentinel, const struct sink_settings *settings,
                      GError **error)
{
    const char *host = g_uri_get_host(settings->url), *path = g_uri_get_path(settings->url);
    if (!host || !*host ||
        !g_regex_match_simple("/dataCollectionRules/[^/]+/streams/[^/]+$", path, G_REGEX_CASELESS,
                              0))
        return fail(error, ERROR_USAGE,
                    "a Sentinel sink's URL is like "
                    "sentinel+https://ENDPOINT/dataCollectionRules/RULE/streams/STREAM");
    g_autofree char *version =
        g_uri_escape_string(sink_option(settings, "api-version", "2023-01-01"), NULL, false);
    g_autofree char *query = g_strconcat("api-version=", version, NULL);
    sentinel->url = g_uri_join(G_URI_FLAGS_ENCODED, strchr(settings->scheme, '+') + 1, NULL, host,
                               g_uri_get_port(settings->url), path, query, NULL);
    sentinel->client = client_new(&settings->connection, error);
    return sentinel->client && (client_has_own_authorization(&settings->connection) ||
                                configure_login(sentinel, settings, error));
}

static void *open_sentinel(const struct sink_settings *settings, GError **error)
{
    struct sentinel *sentinel = g_new0(struct sentinel, 1);
    if (!configure(sentinel, settings, error))
        g_clear_pointer(&sentinel, close_sentinel);
    return sentinel;
}

/* Turns the event in `out` into a row, with the comma that follows it in the array. */
static void finish_row(GString *out, int64_t time)
{
    char text[TIMESTAMP_SIZE];
    ocsf_shorten(out, ROW_MAX_BYTES);
    g_string_append_printf(g_string_truncate(out, out->len - 1), ",\"TimeGenerated\":\"%s\"},",
                           timestamp_format(time, text));
}

static void encode(void *sink G_GNUC_UNUSED, GString *out, const struct outgoing *record)
{
    ocsf_append(out, record);
    finish_row(out, event_time(record->stored));
}

static void encode_checkpoint(void *sink G_GNUC_UNUSED, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    ocsf_append_checkpoint(out, checkpoint);
    finish_row(out, checkpoint->time);
}

static bool fail_reply(const struct sentinel *sentinel, const struct client_reply *reply,
                       GError **error)
{
    g_autoptr(json_t) answer = json_loadb((const char *)reply->body.at, reply->body.size, 0, NULL);
    const json_t *failure = json_object_get(answer, "error");
    g_autofree char *words =
        g_strjoin(": ", json_text_at(failure, "code"), json_text_at(failure, "message"), NULL);
    g_autofree char *quoted = client_quote(sentinel->client, words);
    return fail(error, ERROR_FAILED, "HTTP %u: %s%s", reply->status,
                *quoted ? quoted : "not an acceptance by the Logs Ingestion API",
                reply->status == HTTP_FORBIDDEN
                    ? " (the application needs the role Monitoring Metrics Publisher on the rule)"
                    : "");
}

static bool deliver(void *sink, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error)
{
    const struct sentinel *sentinel = sink;
    if (sentinel->oauth &&
        !oauth_authorize(sentinel->oauth, sentinel->client, &attempt->retry_after, error))
        return false;
    g_autoptr(GString) rows = g_string_prepend_c(sink_items_join(items, count), '[');
    rows->str[rows->len - 1] = ']';
    const char *const headers[] = { "Content-Type: application/json", NULL };
    const struct client_request request = { .url = sentinel->url,
                                            .headers = headers,
                                            .body = bytes_of(rows) };
    struct client_reply reply;
    attempt->fault = FAULT_UNEXPLAINED;
    if (!client_post(sentinel->client, &request, &reply, error))
        return false;
    if (reply.status == HTTP_NO_CONTENT) {
        sink_items_accept(items, count);
        return true;
    }
    if (reply.status == HTTP_UNAUTHORIZED && sentinel->oauth)
        oauth_forget_token(sentinel->oauth);
    attempt->fault = sink_fault_of_status(reply.status);
    attempt->retry_after = reply.retry_after;
    return fail_reply(sentinel, &reply, error);
}

const struct sink_type sentinel_sink = {
    .schemes = { "sentinel+https", "sentinel+http" },
    .options = { "tenant", "client_id", "authority", "scope", "api-version" },
    .secret_variable = SECRET_VARIABLE,
    .is_http = true,
    .batch_bytes = BATCH_BYTES,
    .open = open_sentinel,
    .close = close_sentinel,
    .encode = encode,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver,
};
