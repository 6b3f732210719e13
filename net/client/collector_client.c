#include "net/client/collector_client.h"

#include "base/text.h"
#include "net/client/client_tls.h"
#include "net/client/token_file.h"

enum {
    CAUSES_MAX = 10
};

static const char events_route[] = "/v1/events";

struct collector_client {
    struct client *http; /* NULL until it is made from the options */
    struct client_options options;
    char *url;        /* with no route, and no slash at its end */
    char *token;      /* NULL without a token */
    char *token_file; /* or NULL */
    int64_t deadline;
    size_t body_max; /* lowered by each 413 */
};

static char *base_url(const char *given)
{
    GString *url = g_string_new(given);
    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    if (g_str_has_suffix(url->str, events_route))
        g_string_truncate(url, url->len - strlen(events_route));
    return g_string_free(url, false);
}

struct collector_client *collector_client_new_lazy(const char *url, const char *token,
                                                   const struct client_options *options,
                                                   GError **error)
{
    if (!client_check_url(url, error) || !client_check_encrypted(url, options, error) ||
        !client_tls_check(options, error))
        return NULL;
    const struct collector_client client = {
        .options = *options,
        .url = base_url(url),
        .token = g_strdup(token),
        .body_max = SIZE_MAX,
    };
    return g_memdup2(&client, sizeof client);
}

static bool start_http(struct collector_client *client, GError **error)
{
    if (client->http)
        return true;
    client->http = client_new(&client->options, error);
    if (client->http && client->token)
        client_authorize(client->http, "Bearer", client->token);
    return client->http != NULL;
}

struct collector_client *collector_client_new(const char *url, const char *token,
                                              const struct client_options *options, GError **error)
{
    g_autoptr(CollectorClient) client = collector_client_new_lazy(url, token, options, error);
    return client && start_http(client, error) ? g_steal_pointer(&client) : NULL;
}

void collector_client_free(struct collector_client *client)
{
    if (!client)
        return;
    client_free(client->http);
    g_free(client->url);
    g_free(client->token);
    g_free(client->token_file);
    g_free(client);
}

void collector_client_follow_token(struct collector_client *client, const char *path)
{
    /* A pipe can be read only once. */
    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        client->token_file = g_strdup(path);
}

void collector_client_set_deadline(struct collector_client *client, int64_t deadline)
{
    client->deadline = deadline;
}

/* Whether the file now holds another token. */
static bool reload_token(struct collector_client *client)
{
    g_autofree char *token = NULL;
    if (!client->token_file || !token_file_read(client->token_file, &token, NULL) ||
        g_strcmp0(token, client->token) == 0)
        return false;
    client_authorize(client->http, "Bearer", token);
    g_free(client->token);
    client->token = g_steal_pointer(&token);
    return true;
}

bool collector_request(struct collector_client *client, struct client_request request,
                       const char *content_type, struct client_reply *reply, GError **error)
{
    g_autofree char *url = g_strconcat(client->url, request.url, NULL);
    g_autofree char *type = content_type ? g_strconcat("Content-Type: ", content_type, NULL) : NULL;
    const char *const headers[] = { type, NULL };
    request.url = url;
    request.headers = headers;
    if (!start_http(client, error))
        return false;
    client_set_deadline(client->http, client->deadline);
    return client_post(client->http, &request, reply, error) &&
           (reply->status != HTTP_UNAUTHORIZED || !reload_token(client) ||
            client_post(client->http, &request, reply, error));
}

static json_t *parse_reply(const struct client_reply *reply)
{
    return json_loadb((const char *)reply->body.at, reply->body.size, 0, NULL);
}

bool collector_fail_with(const struct collector_client *client, const struct client_reply *reply,
                         GError **error)
{
    g_autoptr(json_t) answer = parse_reply(reply);
    g_autofree char *cause = client_quote(client->http, json_text_at(answer, "error"));
    const char *hint = "";
    if (reply->status == HTTP_UNAUTHORIZED || (reply->status == HTTP_FORBIDDEN && !*cause))
        hint = client->token ? "; check the token" : "; no token was given";
    return fail(error, ERROR_FAILED, "HTTP %u%s%s%s", reply->status, *cause ? ": " : "", cause,
                hint);
}

json_t *collector_get(struct collector_client *client, const char *route, GError **error)
{
    const struct client_request request = { .url = route, .method = "GET" };
    struct client_reply reply = { 0 };
    if (!collector_request(client, request, NULL, &reply, error) ||
        (reply.status != HTTP_OK && !collector_fail_with(client, &reply, error)))
        return NULL;
    g_autoptr(json_t) answer = parse_reply(&reply);
    if (json_is_object(answer))
        return g_steal_pointer(&answer);
    fail(error, ERROR_FAILED, "the reply is not a collector's");
    return NULL;
}

const char *collector_reply_header(struct collector_client *client, const char *name)
{
    return client_reply_header(client->http, name);
}

void receipt_clear(struct receipt *receipt)
{
    g_clear_pointer(&receipt->causes, g_ptr_array_unref);
}

/* Any server can answer 200. Only counts that add up to the number of events sent show that a
 * collector has processed them all. */
static bool read_counts(json_t *answer, struct receipt *receipt)
{
    json_int_t counts[3];
    if (json_unpack(answer, "{sI sI sI}", "accepted", &counts[0], "duplicates", &counts[1],
                    "rejected", &counts[2]) != 0)
        return false;
    uint64_t unaccounted = text_count_lines(receipt->lines);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if ((uint64_t)counts[i] > unaccounted)
            return false;
        unaccounted -= (uint64_t)counts[i];
    }
    receipt->accepted = (uint64_t)counts[0];
    receipt->duplicates = (uint64_t)counts[1];
    receipt->rejected = (uint64_t)counts[2];
    return unaccounted == 0;
}

static bool read_receipt(const struct collector_client *client, struct receipt *receipt,
                         GError **error)
{
    if (receipt->reply.status != HTTP_OK)
        return collector_fail_with(client, &receipt->reply, error);
    g_autoptr(json_t) answer = parse_reply(&receipt->reply);
    if (!read_counts(answer, receipt))
        return fail(error, ERROR_FAILED, "the reply is not a collector's receipt");
    const json_t *errors = json_object_get(answer, "errors");
    receipt->causes = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < MIN(json_array_size(errors), CAUSES_MAX); i++)
        g_ptr_array_add(
            receipt->causes,
            client_quote(client->http, json_text_at(json_array_get(errors, i), "message")));
    return true;
}

/* The whole lines that fit in `max` bytes, or else the first alone. */
static struct bytes first_lines(struct bytes lines, size_t max)
{
    const uint8_t *end = memrchr(lines.at, '\n', MIN(lines.size, max));
    end = end ? end : memchr(lines.at, '\n', lines.size);
    return (struct bytes){ lines.at, end ? (size_t)(end - lines.at) + 1 : lines.size };
}

bool collector_send_events(struct collector_client *client, struct bytes *lines,
                           struct receipt *receipt, GError **error)
{
    for (;;) {
        receipt->lines = first_lines(*lines, client->body_max);
        receipt->reply = (struct client_reply){ 0 };
        const struct client_request request = { .url = events_route, .body = receipt->lines };
        if (!collector_request(client, request, "application/x-ndjson", &receipt->reply, error))
            return false;
        if (receipt->reply.status != HTTP_TOO_LARGE || text_count_lines(receipt->lines) == 1)
            break;
        client->body_max = receipt->lines.size / 2;
    }
    receipt->is_too_large = receipt->reply.status == HTTP_TOO_LARGE;
    if (!receipt->is_too_large && !read_receipt(client, receipt, error))
        return false;
    *lines = (struct bytes){ lines->at + receipt->lines.size, lines->size - receipt->lines.size };
    return true;
}
