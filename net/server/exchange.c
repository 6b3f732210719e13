/* One request, whichever protocol carries it. Its deadlines are absolute: progress does not move
 * them, so a client that trickles is cut off. */
#include "base/hash_table.h"
#include "net/server/server_internal.h"

#include <unistd.h>

enum {
    HEADERS_MAX = 128,
    EXCHANGE_BYTES = 4 << 10, /* roughly, with what the protocol and the handler keep */
    HEADER_BYTES = 256,       /* likewise for a header, besides its text */
};

static size_t head_memory(const struct exchange *exchange)
{
    return EXCHANGE_BYTES + exchange->header_count * HEADER_BYTES + exchange->head_bytes;
}

static void end_upload(struct exchange *exchange)
{
    if (exchange->is_uploading)
        g_queue_unlink(&exchange->share->uploads, &exchange->upload_link);
    exchange->is_uploading = false;
}

static void release_share(struct exchange *exchange)
{
    end_upload(exchange);
    share_release(exchange->share, RESOURCE_BODIES, exchange->body->len);
    share_release(exchange->share, RESOURCE_MESSAGES,
                  exchange->admitted ? head_memory(exchange) : 0);
    share_unref(exchange->share);
}

static void on_deadline(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *context)
{
    struct exchange *exchange = context;
    const struct server_limits *limits = &exchange->connection->limits;
    const bool in_head = exchange->stage == STAGE_HEAD;
    exchange_refuse(exchange, 408, "the request's %s did not arrive within %u s",
                    in_head ? "head" : "body",
                    in_head ? limits->header_seconds : limits->body_seconds);
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

struct exchange *exchange_new(struct connection *connection)
{
    struct exchange *exchange = g_new(struct exchange, 1);
    *exchange = (struct exchange){
        .server = g_rc_box_acquire(connection->server),
        .connection = connection,
        .link.data = exchange,
        .upload_link.data = exchange,
        .body_limit = connection->limits.body_bytes,
        .deadline = evtimer_new(connection->server->loop, on_deadline, exchange),
        .peer = g_strdup(connection->peer),
        .method = g_string_new(NULL),
        .target = g_string_new(NULL),
        .body = g_string_new(NULL),
        .headers = string_map_new(g_free, free_string),
    };
    exchange->server->exchanges++;
    connection_attach(connection, exchange);
    deadline_set(exchange->deadline, connection->limits.header_seconds);
    return exchange;
}

static void detach(struct exchange *exchange)
{
    if (exchange->connection)
        connection_detach(g_steal_pointer(&exchange->connection), exchange);
    g_clear_pointer(&exchange->deadline, event_free);
}

static void exchange_free(struct exchange *exchange)
{
    detach(exchange);
    g_clear_pointer(&exchange->body_source, streamed_reply_free);
    if (exchange->free_data)
        exchange->free_data(exchange->data);
    if (exchange->share)
        release_share(exchange);
    exchange->server->exchanges--;
    server_check_drained(exchange->server);
    server_unref(exchange->server);
    g_hash_table_unref(exchange->headers);
    free_string(exchange->method);
    free_string(exchange->target);
    free_string(exchange->body);
    g_free(exchange->peer);
    g_free(exchange);
}

void exchange_abandon(struct exchange *exchange)
{
    if (exchange->stage == STAGE_HANDLER && !exchange->body_source)
        detach(exchange);
    else
        exchange_free(exchange);
}

bool exchange_count_head(struct exchange *exchange, size_t size)
{
    exchange->head_bytes += size;
    return exchange->head_bytes <= exchange->connection->limits.header_bytes &&
           exchange->header_count <= HEADERS_MAX;
}

void exchange_add_header(struct exchange *exchange, struct bytes name, struct bytes value)
{
    exchange->header_count++;
    g_autofree char *key = g_ascii_strdown((const char *)name.at, (gssize)name.size);
    GString *values = g_hash_table_lookup(exchange->headers, key);
    if (values) {
        g_string_append(values, ", "); /* RFC 9110, 5.3 */
    } else {
        values = g_string_new(NULL);
        g_hash_table_insert(exchange->headers, g_steal_pointer(&key), values);
    }
    put_bytes(values, value.at, value.size);
}

static void split_target(struct exchange *exchange)
{
    char *mark = strchr(exchange->target->str, '?');
    if (mark) {
        *mark = '\0';
        exchange->query = mark + 1;
    }
}

void exchange_set_owner(struct exchange *exchange, const char *name)
{
    if (!exchange->share)
        exchange->share = share_find(exchange->server, CLIENT_KNOWN, name);
}

void exchange_limit_body(struct exchange *exchange, size_t bytes)
{
    exchange->body_limit = MIN(exchange->body_limit, bytes);
}

/* Once the head is over, whether it was accepted or not. */
static void settle_share(struct exchange *exchange)
{
    if (!exchange->share)
        exchange->share = share_find(exchange->server, CLIENT_ANONYMOUS, exchange->peer);
    connection_adopt_share(exchange->connection, exchange->share);
}

void exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    split_target(exchange);
    exchange->server->handler->on_refusal(exchange, status, why, exchange->server->context);
}

/* Such a request may be open to anyone, so while it arrives it neither counts as busy nor holds a
 * body. */
bool exchange_only_reads(const struct exchange *exchange)
{
    return g_str_equal(exchange->method->str, "GET") || g_str_equal(exchange->method->str, "HEAD");
}

bool exchange_expects_continue(const struct exchange *exchange)
{
    const char *expect = exchange_header(exchange, "expect");
    return expect && g_ascii_strcasecmp(expect, "100-continue") == 0;
}

/* Whether there is room for the request. If not, the exchange has been refused. */
static bool admit_as_busy(struct exchange *exchange)
{
    if (!share_make_room(exchange->share, RESOURCE_MESSAGES, head_memory(exchange))) {
        exchange_refuse(exchange, 503, "too many requests or unread replies are held; try again");
        return false;
    }
    settle_share(exchange); /* making room may have left the connection to this request alone */
    if (!connection_admit(exchange->connection)) {
        exchange_refuse(exchange, 503, "the limit of %zu busy connections is reached; try again",
                        exchange->server->capacity[RESOURCE_CONNECTIONS]);
        return false;
    }
    share_take(exchange->share, RESOURCE_MESSAGES, head_memory(exchange));
    exchange->admitted = true;
    return true;
}

/* Whether the body may grow by so much. If not, the exchange has been refused. */
static bool check_body_limits(struct exchange *exchange, uint64_t more)
{
    const size_t limit = exchange->body_limit;
    if (more > 0 && exchange_only_reads(exchange))
        exchange_refuse(exchange, 400, "a %s request takes no body", exchange->method->str);
    else if (more > limit - exchange->body->len)
        exchange_refuse(exchange, 413, "the body is over the limit of %zu bytes", limit);
    else if (!share_make_room(exchange->share, RESOURCE_BODIES, more))
        exchange_refuse(exchange, 503, "too many bytes are waiting to be handled; try again");
    else
        return true;
    return false;
}

static bool handler_admits(struct exchange *exchange)
{
    bool answered = false;
    exchange->answered = &answered;
    exchange->server->handler->on_head(exchange, exchange->server->context);
    if (!answered)
        exchange->answered = NULL;
    return !answered;
}

void exchange_end_head(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    if (!exchange_count_head(exchange, 0)) {
        exchange_refuse(exchange, 431,
                        "the request's head is over the limit of %zu bytes or %d headers",
                        connection->limits.header_bytes, HEADERS_MAX);
        return;
    }
    split_target(exchange);
    if (!handler_admits(exchange))
        return;
    settle_share(exchange);
    const char *length = exchange_header(exchange, "content-length");
    if (length && !exchange->is_grpc &&
        !check_body_limits(exchange, g_ascii_strtoull(length, NULL, 10)))
        return;
    if (!exchange_only_reads(exchange)) {
        if (!admit_as_busy(exchange))
            return;
        exchange->is_uploading = true;
        g_queue_push_tail_link(&exchange->share->uploads, &exchange->upload_link);
    }
    exchange->stage = STAGE_BODY;
    deadline_set(exchange->deadline, connection->limits.body_seconds);
}

void exchange_add_body(struct exchange *exchange, struct bytes piece)
{
    const char *problem = exchange->is_grpc ? grpc_frame_push(&exchange->frame, &piece) : NULL;
    if (problem) {
        exchange_refuse(exchange, 400, "%s", problem);
        return;
    }
    /* A gRPC message declares its size, so it too can be refused before it has been sent. */
    const uint32_t promised = exchange->frame.size - exchange->frame.size_seen;
    if (!check_body_limits(exchange, (uint64_t)piece.size + promised))
        return;
    put_bytes(exchange->body, piece.at, piece.size);
    share_take(exchange->share, RESOURCE_BODIES, piece.size);
}

void exchange_end_body(struct exchange *exchange)
{
    if (exchange->is_grpc && !grpc_frame_is_whole(&exchange->frame)) {
        exchange_refuse(exchange, 400, "the gRPC call ends before its message does");
    } else if (exchange->frame.compressed && !exchange_header(exchange, "grpc-encoding")) {
        exchange_refuse(exchange, 400, "the gRPC message is compressed, but has no grpc-encoding");
    } else if (exchange->admitted || admit_as_busy(exchange)) {
        end_upload(exchange);
        exchange->stage = STAGE_HANDLER;
        evtimer_del(exchange->deadline);
        exchange->server->handler->on_request(exchange, exchange->server->context);
    }
}

static void add_pair(GPtrArray *headers, const char *name, const char *value)
{
    g_ptr_array_add(headers, g_strdup(name));
    g_ptr_array_add(headers, g_strdelimit(g_strdup(value), "\r\n", ' '));
}

static GPtrArray *reply_headers(const struct exchange *exchange, const struct reply *reply)
{
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    char text[64];
    evutil_date_rfc1123(text, sizeof text, NULL);
    add_pair(headers, "Date", text);
    if (exchange->is_grpc) {
        add_pair(headers, "Content-Type", "application/grpc");
        add_pair(headers, "grpc-accept-encoding", "gzip");
    } else if (reply->status != 204) {
        if (reply->content_type)
            add_pair(headers, "Content-Type", reply->content_type);
        g_snprintf(text, sizeof text, "%zu", reply->body.size);
        if (!exchange->body_source)
            add_pair(headers, "Content-Length", text);
    }
    if (reply->status == 503)
        add_pair(headers, "Retry-After", "1");
    for (const char *const *pair = reply->headers; pair && pair[0]; pair += 2)
        add_pair(headers, pair[0], pair[1]);
    return headers;
}

void exchange_reply(struct exchange *exchange, const struct reply *reply)
{
    if (exchange->connection && !exchange->connection->closing) {
        settle_share(exchange);
        g_autoptr(GPtrArray) headers = reply_headers(exchange, reply);
        struct reply sent = *reply;
        if (g_str_equal(exchange->method->str, "HEAD"))
            sent.body.size = 0;
        exchange->connection->protocol->reply(exchange, &sent, headers);
    }
    if (exchange->answered)
        *exchange->answered = true;
    exchange_free(exchange);
}

void exchange_stream(struct exchange *exchange, const struct reply *reply, int descriptor)
{
    if (!exchange->connection || exchange->connection->closing) {
        close(descriptor);
        exchange_free(exchange);
        return;
    }
    streamed_reply_start(exchange, descriptor);
    g_autoptr(GPtrArray) headers = reply_headers(exchange, reply);
    exchange->connection->protocol->begin(exchange, reply->status, headers);
}

const char *exchange_method(const struct exchange *exchange)
{
    return exchange->method->str;
}

const char *exchange_path(const struct exchange *exchange)
{
    return exchange->target->str;
}

const char *exchange_query(const struct exchange *exchange)
{
    return exchange->query;
}

const char *exchange_peer(const struct exchange *exchange)
{
    return exchange->peer;
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    const GString *values = g_hash_table_lookup(exchange->headers, name);
    return values ? values->str : NULL;
}

bool exchange_is_grpc(const struct exchange *exchange)
{
    return exchange->is_grpc;
}

struct bytes exchange_body(const struct exchange *exchange)
{
    return bytes_of(exchange->body);
}

void exchange_set_data(struct exchange *exchange, void *data, GDestroyNotify free_data)
{
    exchange->data = data;
    exchange->free_data = free_data;
}

void *exchange_data(const struct exchange *exchange)
{
    return exchange->data;
}
