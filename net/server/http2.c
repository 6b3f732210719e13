/* HTTP/2 on nghttp2, and gRPC's replies. A stream outlives its exchange, to send the reply. */
#include "net/server/server_internal.h"

#include <nghttp2/nghttp2.h>

enum {
    MAX_STREAMS = 100,
    WINDOW_BYTES = 4 << 20,
    /* A reset frees a stream's slot while its work continues, so resets are limited. Each reply
     * allows one more. */
    MAX_RESETS = 2 * MAX_STREAMS,
    /* Some clients drop a reply that is followed by a reset, so a refused client may send this much
     * more before its stream is reset. */
    MAX_DISCARDED_BYTES = 2 * WINDOW_BYTES,
    SMALL_REPLY_BYTES = 512,    /* no larger than the stream that holds it */
    HEADER_OVERHEAD_BYTES = 32, /* RFC 9113, 6.5.2 */
};

struct http2 {
    nghttp2_session *session;
    struct connection *connection;
    GQueue streams;
    unsigned resets;
};

struct stream {
    int32_t id;
    GList link;
    struct exchange *exchange; /* NULL once the whole reply is queued */
    GString *reply;
    struct share *share; /* that the reply counts against, or NULL */
    struct cursor unsent;
    bool has_trailers;
    size_t discarded;
};

static struct stream *stream_of(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static bool is_at(const struct stream *stream, enum exchange_stage stage)
{
    return stream->exchange && stream->exchange->stage == stage;
}

static void stream_free(struct http2 *self, struct stream *stream)
{
    g_queue_unlink(&self->streams, &stream->link);
    if (stream->share) {
        share_release(stream->share, RESOURCE_MESSAGES, stream->reply->len);
        share_unref(stream->share);
    }
    g_string_free(stream->reply, true);
    g_free(stream);
}

static int on_begin(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct http2 *self = context;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){
        .id = frame->hd.stream_id,
        .link.data = stream,
        .exchange = exchange_new(self->connection),
        .reply = g_string_new(NULL),
    };
    stream->exchange->stream = stream;
    g_queue_push_tail_link(&self->streams, &stream->link);
    return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

/* nghttp2 has checked both strings, and ends them with NUL. */
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size,
                     G_GNUC_UNUSED uint8_t flags, G_GNUC_UNUSED void *context)
{
    const struct stream *stream = stream_of(session, frame->hd.stream_id);
    struct exchange *exchange = stream ? stream->exchange : NULL;
    if (!exchange || exchange->stage != STAGE_HEAD)
        return 0;
    if (g_str_equal(name, "content-type"))
        exchange->is_grpc = grpc_is_content_type((const char *)value);
    if (!exchange_count_head(exchange, name_size + value_size + HEADER_OVERHEAD_BYTES))
        exchange_end_head(exchange); /* which refuses it */
    else if (g_str_equal(name, ":method"))
        put_bytes(exchange->method, value, value_size);
    else if (g_str_equal(name, ":path"))
        put_bytes(exchange->target, value, value_size);
    else
        exchange_add_header(exchange, (struct bytes){ name, name_size },
                            (struct bytes){ value, value_size });
    return 0;
}

static int on_data(nghttp2_session *session, G_GNUC_UNUSED uint8_t flags, int32_t id,
                   const uint8_t *piece, size_t size, G_GNUC_UNUSED void *context)
{
    struct stream *stream = stream_of(session, id);
    if (!stream)
        return 0;
    if (is_at(stream, STAGE_BODY)) {
        exchange_add_body(stream->exchange, (struct bytes){ piece, size });
        return 0;
    }
    stream->discarded += size;
    if (stream->discarded > MAX_DISCARDED_BYTES)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    return 0;
}

/* nghttp2 copies both strings, and puts the name in lower case. */
static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0 };
}

static void send_continue(nghttp2_session *session, int32_t id)
{
    const nghttp2_nv status = field(":status", "100");
    nghttp2_submit_headers(session, NGHTTP2_FLAG_NONE, id, NULL, &status, 1, NULL);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame,
                    G_GNUC_UNUSED void *context)
{
    const struct stream *stream = stream_of(session, frame->hd.stream_id);
    if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    /* curl 7.88, ending a request that is already answered, sleeps until more bytes arrive. */
    if (!stream->exchange && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, NULL);
    if (is_at(stream, STAGE_HEAD))
        exchange_end_head(stream->exchange);
    /* Waiting for the end of a GET would let anyone make a connection hold a hundred heads. */
    if (is_at(stream, STAGE_BODY) &&
        ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) || exchange_only_reads(stream->exchange)))
        exchange_end_body(stream->exchange);
    if (is_at(stream, STAGE_BODY) && frame->hd.type == NGHTTP2_HEADERS &&
        exchange_expects_continue(stream->exchange))
        send_continue(session, stream->id);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, G_GNUC_UNUSED uint32_t code,
                    void *context)
{
    struct http2 *self = context;
    struct stream *stream = stream_of(session, id);
    if (!stream)
        return 0;
    if (stream->exchange) {
        exchange_abandon(stream->exchange);
        if (++self->resets > MAX_RESETS)
            nghttp2_session_terminate_session(session, NGHTTP2_ENHANCE_YOUR_CALM);
    }
    stream_free(self, stream);
    return 0;
}

static void add_field(GArray *fields, const char *name, const char *value)
{
    const nghttp2_nv added = field(name, value);
    g_array_append_val(fields, added);
}

static ssize_t read_reply(nghttp2_session *session, int32_t id, uint8_t *out, size_t capacity,
                          uint32_t *flags, nghttp2_data_source *source, G_GNUC_UNUSED void *context)
{
    struct stream *stream = source->ptr;
    const size_t size = MIN(capacity, stream->unsent.left);
    cursor_copy(&stream->unsent, out, size);
    if (size == 0 && stream->exchange)
        return NGHTTP2_ERR_DEFERRED; /* a streamed reply has nothing more yet */
    if (stream->unsent.left > 0 || stream->exchange)
        return (ssize_t)size;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream->has_trailers) {
        const nghttp2_nv ok = field("grpc-status", "0");
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, id, &ok, 1) != 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)size;
}

static GArray *head_fields(const char *status, const GPtrArray *headers)
{
    GArray *fields = g_array_new(false, false, sizeof(nghttp2_nv));
    add_field(fields, ":status", status);
    for (unsigned i = 0; i < headers->len; i += 2)
        add_field(fields, headers->pdata[i], headers->pdata[i + 1]);
    return fields;
}

static void respond(struct http2 *self, struct stream *stream, const GArray *fields, bool has_body)
{
    stream->unsent = cursor_over(bytes_of(stream->reply));
    const nghttp2_data_provider body = { .source.ptr = stream, .read_callback = read_reply };
    if (nghttp2_submit_response(self->session, stream->id, (const void *)fields->data, fields->len,
                                has_body ? &body : NULL) != 0)
        connection_close(self->connection);
}

/* A client that opens no window leaves its replies with us. */
static bool keep_reply(struct stream *stream, struct share *share)
{
    if (stream->reply->len <= SMALL_REPLY_BYTES)
        return true;
    if (share_is_overdrawn(share, RESOURCE_MESSAGES))
        return false;
    stream->share = share_ref(share);
    share_take(share, RESOURCE_MESSAGES, stream->reply->len);
    return true;
}

static void http2_reply(struct exchange *exchange, const struct reply *reply, GPtrArray *headers)
{
    struct http2 *self = exchange->connection->session;
    struct stream *stream = exchange->stream;
    stream->exchange = NULL;
    if (self->resets > 0)
        self->resets--;

    g_autofree char *status = g_strdup_printf("%u", exchange->is_grpc ? 200 : reply->status);
    g_autofree char *code = NULL;
    g_autofree char *message = NULL;
    g_autoptr(GArray) fields = head_fields(status, headers);

    if (!exchange->is_grpc) {
        put_bytes(stream->reply, reply->body.at, reply->body.size);
    } else if (reply->status == 200) {
        grpc_frame_append(stream->reply, reply->body);
        stream->has_trailers = true;
    } else { /* gRPC's "trailers only" */
        code = g_strdup_printf("%u", grpc_status_for(reply->status));
        message = grpc_escape(reply->message ? reply->message : "");
        add_field(fields, "grpc-status", code);
        add_field(fields, "grpc-message", message);
    }
    if (keep_reply(stream, exchange->share)) {
        respond(self, stream, fields, stream->reply->len > 0);
        return;
    }
    g_string_free(stream->reply, true);
    stream->reply = g_string_new(NULL);
    nghttp2_submit_rst_stream(self->session, NGHTTP2_FLAG_NONE, stream->id,
                              NGHTTP2_ENHANCE_YOUR_CALM);
}

static void http2_begin(struct exchange *exchange, unsigned status, GPtrArray *headers)
{
    g_autofree char *code = g_strdup_printf("%u", status);
    g_autoptr(GArray) fields = head_fields(code, headers);
    respond(exchange->connection->session, exchange->stream, fields, true);
}

static void http2_push(struct exchange *exchange, struct bytes piece)
{
    const struct http2 *self = exchange->connection->session;
    struct stream *stream = exchange->stream;
    put_bytes(g_string_truncate(stream->reply, 0), piece.at, piece.size);
    stream->unsent = cursor_over(bytes_of(stream->reply));
    nghttp2_session_resume_data(self->session, stream->id);
}

static bool http2_has_sent(const struct exchange *exchange)
{
    const struct stream *stream = exchange->stream;
    return stream->unsent.left == 0 && evbuffer_get_length(exchange->connection->output) == 0;
}

static void http2_end(struct exchange *exchange)
{
    const struct http2 *self = exchange->connection->session;
    struct stream *stream = exchange->stream;
    stream->exchange = NULL;
    nghttp2_session_resume_data(self->session, stream->id);
}

static bool send_frames(struct http2 *self)
{
    while (!connection_is_congested(self->connection)) {
        const uint8_t *frames = NULL;
        const ssize_t size = nghttp2_session_mem_send(self->session, &frames);
        if (size <= 0)
            return size == 0;
        evbuffer_add(self->connection->output, frames, (size_t)size);
    }
    return true;
}

static void http2_advance(struct connection *connection)
{
    struct http2 *self = connection->session;
    bool ok = send_frames(self);
    while (ok && !connection_is_congested(connection)) {
        const struct bytes input = connection_peek(connection);
        if (input.size == 0 || !connection_has_turn(connection))
            break;
        ok =
            nghttp2_session_mem_recv(self->session, input.at, input.size) >= 0 && send_frames(self);
        evbuffer_drain(connection->input, input.size);
    }
    const bool finished =
        !nghttp2_session_want_read(self->session) && !nghttp2_session_want_write(self->session);
    /* A stream that was refused, and that its client leaves open, must not be waited for. */
    const bool drained = connection->retired && connection->exchanges.length == 0 &&
                         !nghttp2_session_want_write(self->session);
    if (!ok || finished || drained)
        connection_close(connection);
}

static void http2_retire(struct connection *connection)
{
    const struct http2 *self = connection->session;
    nghttp2_submit_goaway(self->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(self->session), NGHTTP2_NO_ERROR,
                          NULL, 0);
}

static void http2_open(struct connection *connection)
{
    struct http2 *self = g_new0(struct http2, 1);
    self->connection = connection;
    connection->session = self;

    nghttp2_session_callbacks *callbacks = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        g_error("out of memory");
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    if (nghttp2_session_server_new(&self->session, callbacks, self) != 0)
        g_error("out of memory");
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES },
    };
    nghttp2_submit_settings(self->session, NGHTTP2_FLAG_NONE, settings, G_N_ELEMENTS(settings));
    nghttp2_session_set_local_window_size(self->session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES);
}

static void http2_free(struct connection *connection)
{
    struct http2 *self = connection->session;
    nghttp2_session_del(self->session);
    while (self->streams.head)
        stream_free(self, self->streams.head->data);
    g_free(self);
}

const struct protocol http2_protocol = {
    .open = http2_open,
    .advance = http2_advance,
    .reply = http2_reply,
    .begin = http2_begin,
    .push = http2_push,
    .has_sent = http2_has_sent,
    .end = http2_end,
    .retire = http2_retire,
    .free = http2_free,
};
