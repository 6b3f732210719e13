/* HTTP/1.1, on http-parser. Pipelined requests are taken one at a time, so replies keep their
 * order. A callback that returns nonzero stops the parser for good. */
#include "net/server/server_internal.h"

#include <http_parser.h>
#include <limits.h>

struct http1 {
    http_parser parser;
    struct connection *connection;
    struct exchange *exchange; /* NULL between requests, and once answered */
    GString *name, *value;     /* of the header that is being read */
    bool in_value;
    bool reusable; /* after a reply now, the next bytes would be the next request */
};

static int on_begin(http_parser *parser)
{
    struct http1 *self = parser->data;
    self->exchange = exchange_new(self->connection);
    self->reusable = false;
    return 0;
}

static int keep_head(struct http1 *self, GString *out, const char *text, size_t size)
{
    if (self->exchange->stage != STAGE_HEAD)
        return 0; /* a trailer */
    if (!exchange_count_head(self->exchange, size)) {
        exchange_end_head(self->exchange); /* which refuses it */
        return -1;
    }
    put_bytes(out, text, size);
    return 0;
}

static int on_target(http_parser *parser, const char *text, size_t size)
{
    struct http1 *self = parser->data;
    g_string_assign(self->exchange->method, http_method_str(parser->method));
    return keep_head(self, self->exchange->target, text, size);
}

static bool end_header(struct http1 *self)
{
    if (!self->in_value)
        return true;
    /* The parser allows it, but a proxy may have read it otherwise (RFC 9112, 5.1). */
    if (strchr(self->name->str, ' ')) {
        exchange_refuse(self->exchange, 400, "a header's name holds a space");
        return false;
    }
    g_string_truncate(self->value, strlen(g_strchomp(self->value->str)));
    if (exchange_count_head(self->exchange, strlen(": \r\n")))
        exchange_add_header(self->exchange, bytes_of(self->name), bytes_of(self->value));
    g_string_truncate(self->name, 0);
    g_string_truncate(self->value, 0);
    self->in_value = false;
    return true;
}

static int on_name(http_parser *parser, const char *text, size_t size)
{
    struct http1 *self = parser->data;
    return end_header(self) ? keep_head(self, self->name, text, size) : -1;
}

static int on_value(http_parser *parser, const char *text, size_t size)
{
    struct http1 *self = parser->data;
    self->in_value = self->exchange->stage == STAGE_HEAD;
    return keep_head(self, self->value, text, size);
}

/* A server must also accept http://HOST/PATH (RFC 9112, 3.2.2). */
static void drop_authority(GString *target)
{
    struct http_parser_url url = { 0 };
    if (target->str[0] != '/' && http_parser_parse_url(target->str, target->len, 0, &url) == 0)
        g_string_erase(target, 0, url.field_data[UF_PATH].off);
}

static bool is_before_1_1(const http_parser *parser)
{
    return parser->http_major == 0 || (parser->http_major == 1 && parser->http_minor == 0);
}

/* Two headers were joined by a comma and a space, so they are no host either (RFC 3986, 3.2.2). */
static bool is_host(const char *text)
{
    return text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._~%!$&'()*+,;=:[]")] ==
           '\0';
}

/* Refuses a head that the parser allows, but that a proxy may have read otherwise (RFC 9112, 3.2
 * and 6.1). One that is over the limits has lost headers, and is refused for its size instead. */
static bool check_head(struct http1 *self)
{
    struct exchange *exchange = self->exchange;
    const char *host = exchange_header(exchange, "host");
    const char *coding = exchange_header(exchange, "transfer-encoding");
    if (!exchange_count_head(exchange, 0))
        return true;
    if (host ? !is_host(host) : !is_before_1_1(&self->parser))
        exchange_refuse(exchange, 400, "the request must have exactly one valid Host header");
    else if (coding && is_before_1_1(&self->parser))
        exchange_refuse(exchange, 400, "HTTP/1.0 has no Transfer-Encoding");
    else if (coding && !(self->parser.flags & F_CHUNKED))
        exchange_refuse(exchange, 400, "the last transfer coding must be chunked");
    else if (coding && g_ascii_strcasecmp(coding, "chunked") != 0)
        exchange_refuse(exchange, 501,
                        "the only transfer coding is chunked; compress with Content-Encoding");
    else
        return true;
    return false;
}

static int on_head(http_parser *parser)
{
    struct http1 *self = parser->data;
    if (!end_header(self) || !check_head(self))
        return -1;
    parser->upgrade = 0; /* an offer of h2c is declined by answering as usual */
    const bool has_body = (parser->flags & F_CHUNKED) ||
                          (parser->content_length > 0 && parser->content_length != ULLONG_MAX);
    self->connection->retired |= !http_should_keep_alive(parser);
    self->reusable = !has_body;
    drop_authority(self->exchange->target);
    exchange_end_head(self->exchange);
    if (self->exchange && has_body && !is_before_1_1(parser) &&
        exchange_expects_continue(self->exchange))
        evbuffer_add_printf(self->connection->output, "HTTP/1.1 100 Continue\r\n\r\n");
    return self->connection->closing ? -1 : 0;
}

static int on_body(http_parser *parser, const char *piece, size_t size)
{
    struct http1 *self = parser->data;
    exchange_add_body(self->exchange, (struct bytes){ (const uint8_t *)piece, size });
    return self->exchange ? 0 : -1;
}

static int on_end(http_parser *parser)
{
    struct http1 *self = parser->data;
    self->reusable = true;
    if (self->exchange)
        exchange_end_body(self->exchange);
    http_parser_pause(parser, 1);
    return 0;
}

static void refuse_malformed(struct http1 *self, enum http_errno problem)
{
    if (!self->exchange)
        on_begin(&self->parser);
    self->reusable = false;
    exchange_refuse(self->exchange, problem == HPE_HEADER_OVERFLOW ? 431 : 400,
                    "the request is not valid HTTP: %s", http_errno_description(problem));
}

static bool can_parse(const struct http1 *self)
{
    return !self->connection->closing && !connection_is_congested(self->connection) &&
           !(self->exchange && self->exchange->stage == STAGE_HANDLER);
}

static void http1_advance(struct connection *connection)
{
    static const http_parser_settings callbacks = {
        .on_message_begin = on_begin,
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };
    struct http1 *self = connection->session;
    while (can_parse(self)) {
        const struct bytes input = connection_peek(connection);
        if (input.size == 0) {
            if (connection->input_ended && self->exchange)
                refuse_malformed(self, HPE_INVALID_EOF_STATE);
            return;
        }
        if (!connection_has_turn(connection))
            return;
        http_parser_pause(&self->parser, 0);
        evbuffer_drain(connection->input, http_parser_execute(&self->parser, &callbacks,
                                                              (const char *)input.at, input.size));
        const enum http_errno problem = HTTP_PARSER_ERRNO(&self->parser);
        if (problem != HPE_OK && problem != HPE_PAUSED && !connection->closing)
            refuse_malformed(self, problem);
    }
}

static void put_head(struct evbuffer *output, unsigned status, GPtrArray *headers, bool keep)
{
    evbuffer_add_printf(output, "HTTP/1.1 %u %s\r\n", status, http_status_str(status));
    for (unsigned i = 0; i < headers->len; i += 2)
        evbuffer_add_printf(output, "%s: %s\r\n", (char *)headers->pdata[i],
                            (char *)headers->pdata[i + 1]);
    evbuffer_add_printf(output, "Connection: %s\r\n\r\n", keep ? "keep-alive" : "close");
}

static void http1_reply(struct exchange *exchange, const struct reply *reply, GPtrArray *headers)
{
    struct connection *connection = exchange->connection;
    struct http1 *self = connection->session;
    const bool keep = self->reusable && !connection->retired;
    put_head(connection->output, reply->status, headers, keep);
    if (reply->body.size > 0)
        evbuffer_add(connection->output, reply->body.at, reply->body.size);
    self->exchange = NULL;
    if (!keep)
        connection_close(connection);
}

/* A streamed body ends with its connection. */
static void http1_begin(struct exchange *exchange, unsigned status, GPtrArray *headers)
{
    put_head(exchange->connection->output, status, headers, false);
}

static void http1_push(struct exchange *exchange, struct bytes piece)
{
    evbuffer_add(exchange->connection->output, piece.at, piece.size);
}

static bool http1_has_sent(const struct exchange *exchange)
{
    return evbuffer_get_length(exchange->connection->output) == 0;
}

static void http1_end(struct exchange *exchange)
{
    struct http1 *self = exchange->connection->session;
    self->exchange = NULL;
    connection_close(exchange->connection);
}

static void http1_retire(struct connection *connection)
{
    const struct http1 *self = connection->session;
    if (!self->exchange)
        connection_close(connection);
}

static void http1_open(struct connection *connection)
{
    /* The parser's own limit, which is global, must not come before ours. */
    const size_t limit = connection->limits.header_bytes;
    http_parser_set_max_header_size((uint32_t)MIN(limit + HTTP_MAX_HEADER_SIZE, INT32_MAX));

    struct http1 *self = g_new0(struct http1, 1);
    http_parser_init(&self->parser, HTTP_REQUEST);
    self->parser.data = self;
    self->connection = connection;
    self->name = g_string_new(NULL);
    self->value = g_string_new(NULL);
    connection->session = self;
}

static void http1_free(struct connection *connection)
{
    struct http1 *self = connection->session;
    g_string_free(self->name, true);
    g_string_free(self->value, true);
    g_free(self);
}

const struct protocol http1_protocol = {
    .open = http1_open,
    .advance = http1_advance,
    .reply = http1_reply,
    .begin = http1_begin,
    .push = http1_push,
    .has_sent = http1_has_sent,
    .end = http1_end,
    .retire = http1_retire,
    .free = http1_free,
};
