#include "net/client/client.h"

#include "base/version.h"
#include "net/client/client_tls.h"

#include <arpa/inet.h>

#define AUTHORIZATION "Authorization:"

enum {
    CONNECT_SECONDS = 10,
    STALL_SECONDS = 30,
    REQUEST_SECONDS = 300,
    QUOTE_MAX_BYTES = 300,
    SECRET_MIN_BYTES = 4, /* hiding shorter words would only garble a message */
    BACKOFF_FIRST_MILLISECONDS = 100,
    BACKOFF_DOUBLINGS = 6,
};

struct client {
    CURL *curl;
    bool (*cancelled)(void *context);
    void *context;
    int64_t deadline;                     /* or 0 */
    const struct client_request *request; /* the one under way */
    GString *body;
    char **headers;      /* from the options */
    char *authorization; /* the header, or NULL */
    bool has_own_authorization;
    GPtrArray *secrets;
    char problem[CURL_ERROR_SIZE];
};

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    const struct client *client = context;
    const struct client_request *request = client->request;
    long status = 0;
    libcurl.easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    if (request->stream && status == 200) {
        const struct bytes piece = { (const uint8_t *)bytes, size * count };
        return request->stream(piece, request->stream_context) ? piece.size : 0;
    }
    GString *body = client->body;
    if (size * count > CLIENT_REPLY_MAX_BYTES - body->len)
        return 0;
    put_bytes(body, bytes, size * count);
    return size * count;
}

static int on_progress(void *context, curl_off_t to_receive G_GNUC_UNUSED,
                       curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                       curl_off_t sent G_GNUC_UNUSED)
{
    const struct client *client = context;
    return client->cancelled && client->cancelled(client->context);
}

static void configure(struct client *client, const struct client_options *options)
{
    CURL *curl = client->curl;
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "aalog/" AALOG_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, client->problem);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, client);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    /* A load balancer's cookie keeps us on the server that knows our acknowledgements. */
    libcurl.easy_setopt(curl, CURLOPT_COOKIEFILE, "");
    if (options->http2_only)
        libcurl.easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    /* libcurl 7.88 fails every request after the first on such a connection. */
    if (options->http2_only && libcurl.version_info(CURLVERSION_NOW)->version_num < 0x080100)
        libcurl.easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
}

struct client *client_new(const struct client_options *options, GError **error)
{
    CURL *curl = client_tls_handle_new(options, error);
    if (!curl)
        return NULL;
    struct client *client = g_new(struct client, 1);
    *client = (struct client){
        .curl = curl,
        .cancelled = options->cancelled,
        .context = options->context,
        .body = g_string_new(NULL),
        .headers = g_strdupv((char **)options->headers),
        .has_own_authorization = client_has_own_authorization(options),
        .secrets = g_ptr_array_new_with_free_func(g_free),
    };
    for (char **header = client->headers; header && *header; header++)
        client_hide(client, strchr(*header, ' ') + 1);
    configure(client, options);
    return client;
}

void client_free(struct client *client)
{
    if (!client)
        return;
    libcurl.easy_cleanup(client->curl);
    g_string_free(client->body, TRUE);
    g_strfreev(client->headers);
    g_free(client->authorization);
    g_ptr_array_unref(client->secrets);
    g_free(client);
}

bool client_has_own_authorization(const struct client_options *options)
{
    for (const char *const *header = options->headers; header && *header; header++)
        if (g_ascii_strncasecmp(*header, AUTHORIZATION, strlen(AUTHORIZATION)) == 0)
            return true;
    return false;
}

void client_authorize(struct client *client, const char *scheme, const char *secret)
{
    g_clear_pointer(&client->authorization, g_free);
    if (!client->has_own_authorization)
        client->authorization = strchr(secret, ' ')
                                    ? g_strjoin(" ", AUTHORIZATION, secret, NULL)
                                    : g_strjoin(" ", AUTHORIZATION, scheme, secret, NULL);
}

void client_hide(struct client *client, const char *secret)
{
    g_ptr_array_add(client->secrets, g_strdup(secret));
}

/* A server may repeat a credential without the scheme before it. */
static void hide_secret(GString *text, const char *secret)
{
    const char *space = strrchr(secret, ' ');
    const char *const forms[] = { secret, space ? space + 1 : "" };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (strlen(forms[i]) < SECRET_MIN_BYTES)
            continue;
        g_auto(GStrv) parts = g_strsplit(text->str, forms[i], -1);
        g_autofree char *hidden = g_strjoinv("[secret]", parts);
        g_string_assign(text, hidden);
    }
}

char *client_quote(const struct client *client, const char *words)
{
    g_autoptr(GString) text = g_string_new(words);
    if (client->authorization)
        hide_secret(text, client->authorization + strlen(AUTHORIZATION " "));
    for (guint i = 0; i < client->secrets->len; i++)
        hide_secret(text, client->secrets->pdata[i]);
    g_string_truncate(text, QUOTE_MAX_BYTES);
    return g_strstrip(g_strdelimit(g_utf8_make_valid(text->str, -1), "\r\n", ' '));
}

bool client_check_url(const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) ||
        !g_strv_contains((const char *const[]){ "http", "https", NULL }, g_uri_get_scheme(uri)))
        return fail(error, ERROR_USAGE, "expected a URL such as https://HOST:PORT");
    return !g_uri_get_userinfo(uri) ||
           fail(error, ERROR_USAGE, "the URL may not hold a login: other users can see it");
}

/* Asks no resolver, whose answer could change before we connect. */
static bool is_this_machine(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return four.s_addr == INADDR_ANY ||
               ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return IN6_IS_ADDR_UNSPECIFIED(&six) || IN6_IS_ADDR_LOOPBACK(&six);
    return g_ascii_strcasecmp(host, "localhost") == 0;
}

/* Every scheme with TLS ends so: https, otlp+grpcs, syslog+tls. */
static bool has_tls(const char *url)
{
    const char *scheme = g_uri_peek_scheme(url);
    return scheme && g_str_has_suffix(scheme, "s");
}

bool client_check_encrypted(const char *url, const struct client_options *options, GError **error)
{
    if (has_tls(url))
        return true;
    if (options->pin_file)
        return fail(error, ERROR_USAGE, "a certificate is pinned, but the URL has no TLS");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (options->allow_plaintext || (host && is_this_machine(host)))
        return true;
    return fail(error, ERROR_USAGE,
                "without TLS, the token would cross the network in clear: use https or, if "
                "something else encrypts the traffic, --allow-plaintext (allow_plaintext in a "
                "[sink NAME])");
}

static struct curl_slist *list_headers(const struct client *client, const char *const *own)
{
    struct curl_slist *headers = NULL;
    for (; own && *own; own++)
        headers = libcurl.slist_append(headers, *own);
    for (char **header = client->headers; header && *header; header++)
        headers = libcurl.slist_append(headers, *header);
    return client->authorization ? libcurl.slist_append(headers, client->authorization) : headers;
}

void client_set_deadline(struct client *client, int64_t deadline)
{
    client->deadline = deadline;
}

/* To libcurl, 0 is no limit. */
static long milliseconds_allowed(const struct client *client, const struct client_request *request)
{
    if (client->deadline)
        return MAX((client->deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND, 1);
    return request->stream ? 0 : REQUEST_SECONDS * 1000L;
}

bool client_post(struct client *client, const struct client_request *request,
                 struct client_reply *reply, GError **error)
{
    CURL *curl = client->curl;
    struct curl_slist *headers = list_headers(client, request->headers);
    libcurl.easy_setopt(curl, CURLOPT_URL, request->url);
    libcurl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS,
                        request->body.at ? (const char *)request->body.at : "");
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, milliseconds_allowed(client, request));
    client->request = request;
    g_string_truncate(client->body, 0);
    const CURLcode result = libcurl.easy_perform(curl);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    libcurl.slist_free_all(headers);
    long sent = 0;
    libcurl.easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    reply->was_sent = sent > 0;

    if (result == CURLE_WRITE_ERROR && request->stream)
        return fail(error, ERROR_FAILED, "the reply cannot be used");
    if (result == CURLE_WRITE_ERROR)
        return fail(error, ERROR_INPUT, "the reply is over %d MiB", CLIENT_REPLY_MAX_BYTES >> 20);
    if (result != CURLE_OK)
        return client_tls_fail(result, client->problem, error);
    long status = 0;
    curl_off_t seconds = 0;
    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    libcurl.easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    *reply = (struct client_reply){
        .status = (unsigned)status,
        .body = bytes_of(client->body),
        .retry_after = CLAMP(seconds, 0, RETRY_AFTER_MAX_SECONDS) * G_TIME_SPAN_SECOND,
    };
    return true;
}

const char *client_reply_header(struct client *client, const char *name)
{
    struct curl_header *header = NULL;
    const CURLHcode result =
        libcurl.easy_header(client->curl, name, 0, CURLH_HEADER | CURLH_TRAILER, -1, &header);
    return result == CURLHE_OK ? header->value : NULL;
}

GTimeSpan backoff_next(struct backoff *backoff, GTimeSpan retry_after)
{
    const int32_t longest = BACKOFF_FIRST_MILLISECONDS << MIN(backoff->failures, BACKOFF_DOUBLINGS);
    backoff->failures++;
    const GTimeSpan half = longest / 2 * G_TIME_SPAN_MILLISECOND;
    return MAX(half, retry_after) + g_random_int_range(0, longest / 2) * G_TIME_SPAN_MILLISECOND;
}
