/* The OTLP sink: sends log records over HTTP or gRPC. */
#include "exporters/otlp.h"

#include "exporters/sinks/sink.h"
#include "net/compression.h"
#include "net/grpc.h"
#include "net/otlp/otlp_wire.h"

#include <inttypes.h>
#include <zlib.h>

#define GRPC_PATH "/opentelemetry.proto.collector.logs.v1.LogsService/Export"

enum {
    QUOTE_MAX = 300,
    GRPC_USUAL_LIMIT = 4 << 20,
    RETRY_DELAY_MAX_SECONDS = 300,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct otlp_sink {
    struct client *client;
    char *url;
    char **headers;
    GString *inflated; /* the last compressed reply */
    const char *secret;
    bool grpc, gzip;
};

static void close_otlp(void *context)
{
    struct otlp_sink *sink = context;
    client_free(sink->client);
    g_free(sink->url);
    g_strfreev(sink->headers);
    g_string_free(sink->inflated, TRUE);
    g_free(sink);
}

static char **make_headers(const struct otlp_sink *sink)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    if (sink->grpc)
        g_strv_builder_add_many(headers, "Content-Type: application/grpc", "TE: trailers", NULL);
    else
        g_strv_builder_add_many(headers, "Content-Type: application/x-protobuf", "Expect:", NULL);
    if (sink->gzip)
        g_strv_builder_add(headers, sink->grpc ? "grpc-encoding: gzip" : "Content-Encoding: gzip");
    if (sink->secret) {
        g_autofree char *bearer = g_strconcat("Authorization: Bearer ", sink->secret, NULL);
        g_strv_builder_add(headers, bearer);
    }
    return g_strv_builder_end(headers);
}

static void *open_otlp(const struct sink_settings *settings, GError **error)
{
    const char *compression = g_hash_table_lookup(settings->options, "compression");
    const bool gzip = g_strcmp0(compression, "gzip") == 0;
    const bool grpc = g_str_has_prefix(settings->scheme, "otlp+grpc");
    const char *path = g_uri_get_path(settings->url);
    const bool has_path = *path && !g_str_equal(path, "/");
    const int port = g_uri_get_port(settings->url);
    if (compression && !gzip && !g_str_equal(compression, "none")) {
        fail(error, ERROR_USAGE, "compression is gzip or none");
        return NULL;
    }
    if (grpc && has_path) {
        fail(error, ERROR_USAGE, "a gRPC URL has no path");
        return NULL;
    }
    if (!has_path)
        path = grpc ? GRPC_PATH : "/v1/logs";

    /* Without a port, a URL with a path is taken to be a vendor's, on the web's usual port. */
    const int usual_port = grpc ? 4317 : 4318;
    struct otlp_sink *sink = g_new(struct otlp_sink, 1);
    *sink = (struct otlp_sink){ .secret = settings->secret, .grpc = grpc, .gzip = gzip };
    sink->inflated = g_string_new(NULL);
    sink->headers = make_headers(sink);
    sink->url = g_uri_join(
        G_URI_FLAGS_ENCODED, g_str_has_suffix(settings->scheme, "s") ? "https" : "http", NULL,
        g_uri_get_host(settings->url), port < 0 && !has_path ? usual_port : port, path, NULL, NULL);
    struct client_options connection = settings->connection;
    connection.http2_only = grpc;
    if (client_check_url(sink->url, error))
        sink->client = client_new(&connection, error);
    if (sink->client)
        return sink;
    close_otlp(sink);
    return NULL;
}

static void encode_record(void *sink G_GNUC_UNUSED, GString *out, const struct outgoing *record)
{
    otlp_append(out, record);
}

static void encode_checkpoint(void *sink G_GNUC_UNUSED, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    otlp_append_checkpoint(out, checkpoint);
}

static void gzip_in_place(GString *body)
{
    z_stream stream = { .next_in = (Bytef *)body->str, .avail_in = (uInt)body->len };
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, body->len);
    g_autofree Bytef *packed = g_malloc(stream.avail_out);
    stream.next_out = packed;
    deflate(&stream, Z_FINISH);
    g_string_truncate(body, 0);
    put_bytes(body, packed, stream.total_out);
    deflateEnd(&stream);
}

static GString *make_body(const struct otlp_sink *sink, const struct sink_item *items, size_t count)
{
    g_autofree struct bytes *records = g_new(struct bytes, count);
    for (size_t i = 0; i < count; i++)
        records[i] = items[i].bytes;
    g_autoptr(GString) message = g_string_new(NULL);
    otlp_append_request(message, records, count);
    if (sink->gzip)
        gzip_in_place(message);
    if (!sink->grpc)
        return g_steal_pointer(&message);
    GString *framed = g_string_new(NULL);
    grpc_frame_append(framed, bytes_of(message));
    framed->str[0] = (char)sink->gzip;
    return framed;
}

/* The receiver's words after ": ", fit for a diagnostic, or "". */
static char *quote(const struct otlp_sink *sink, const char *words)
{
    if (!words || !*words)
        return g_strdup("");
    g_autoptr(GString) text = g_string_new(words);
    if (sink->secret && *sink->secret)
        g_string_replace(text, sink->secret, "[secret]", 0);
    g_autofree char *escaped = g_strescape(g_string_truncate(text, QUOTE_MAX)->str, "\"");
    return g_strconcat(": ", escaped, NULL);
}

/* The value of a message's first field of that number; empty if there is none. */
static struct bytes member(struct bytes message, uint32_t number)
{
    struct cursor in = cursor_over(message);
    for (struct wire_field field; wire_next(&in, &field);)
        if (field.number == number)
            return field.value;
    return (struct bytes){ 0 };
}

static uint64_t number_member(struct bytes message, uint32_t number)
{
    struct cursor in = cursor_over(member(message, number));
    return cursor_varint(&in);
}

static char *text_member(struct bytes message, uint32_t number)
{
    const struct bytes text = member(message, number);
    return g_strndup((const char *)text.at, text.size);
}

/* Looks for a google.rpc.RetryInfo among the details of the call's google.rpc.Status. */
static bool find_retry_info(struct client *client, GTimeSpan *delay)
{
    const char *details = client_reply_header(client, "grpc-status-details-bin");
    if (!details)
        return false;
    /* gRPC leaves the padding out. */
    g_autofree char *padded = g_strconcat(details, &"==="[(strlen(details) + 3) % 4], NULL);
    gsize size = 0;
    g_autofree uint8_t *status = g_base64_decode(padded, &size);
    struct cursor in = cursor_over((struct bytes){ status, size });
    for (struct wire_field detail; wire_next(&in, &detail);) {
        g_autofree char *type = detail.number == 3 ? text_member(detail.value, 1) : NULL;
        if (!type || !g_str_has_suffix(type, "/google.rpc.RetryInfo"))
            continue;
        const struct bytes duration = member(member(detail.value, 2), 1);
        const uint64_t seconds = MIN(number_member(duration, 1), RETRY_DELAY_MAX_SECONDS);
        const uint64_t microseconds = number_member(duration, 2) / 1000 % G_USEC_PER_SEC;
        *delay = (GTimeSpan)(seconds * G_USEC_PER_SEC + microseconds);
        return true;
    }
    return false;
}

static bool check_http(const struct otlp_sink *sink, const struct client_reply *reply,
                       struct attempt *attempt, GError **error)
{
    if (sink->grpc ? reply->status == 200 : reply->status / 100 == 2)
        return true;
    attempt->split = reply->status == 413 || (reply->status == 400 && !sink->grpc);
    attempt->retry_after = reply->retry_after;
    const char *type = client_reply_header(sink->client, "Content-Type");
    const bool is_status = type && g_str_has_prefix(type, "application/x-protobuf");
    g_autofree char *words = is_status ? text_member(reply->body, 2)
                                       : g_strndup((const char *)reply->body.at, reply->body.size);
    /* Go's servers answer plain HTTP on a TLS port with a 400, which is no record's fault. */
    if (words && strstr(words, "HTTPS"))
        attempt->split = false;
    g_autofree char *cause = quote(sink, words);
    return fail(error, ERROR_FAILED, "HTTP %u%s", reply->status, cause);
}

static bool collect(struct bytes piece, void *context, GError **error)
{
    GString *message = context;
    put_bytes(message, piece.at, piece.size);
    return message->len <= CLIENT_REPLY_MAX_BYTES ||
           fail(error, ERROR_FAILED, "the reply is too large");
}

/* A server may compress its reply to a compressed call. */
static bool unframe(const struct otlp_sink *sink, struct bytes *body, GError **error)
{
    struct grpc_frame frame = { 0 };
    if (grpc_frame_push(&frame, body) || !grpc_frame_is_whole(&frame))
        return fail(error, ERROR_FAILED, "the reply is not one gRPC message");
    if (!frame.compressed)
        return true;
    g_autoptr(Inflater) inflater = inflater_new(collect, g_string_truncate(sink->inflated, 0));
    if (!inflater_push(inflater, *body, error) || !inflater_finish(inflater, error))
        return false;
    *body = bytes_of(sink->inflated);
    return true;
}

/* Replaces the body with its message. */
static bool check_grpc(const struct otlp_sink *sink, struct bytes *body, struct attempt *attempt,
                       GError **error)
{
    const char *status = client_reply_header(sink->client, "grpc-status");
    guint64 code = 0;
    if (!status || !g_ascii_string_to_unsigned(status, 10, 0, UINT8_MAX, &code, NULL))
        return fail(error, ERROR_FAILED, "the reply has no gRPC status");
    if (code == 0)
        return unframe(sink, body, error);
    const bool throttled = find_retry_info(sink->client, &attempt->retry_after);
    attempt->split = code == 3 /* INVALID_ARGUMENT */ || (code == 8 /* too large */ && !throttled);
    g_autofree char *words =
        g_uri_unescape_string(client_reply_header(sink->client, "grpc-message"), NULL);
    g_autofree char *cause = quote(sink, words);
    return fail(error, ERROR_FAILED, "gRPC status %" PRIu64 "%s", (uint64_t)code, cause);
}

/* A partial success gives only a count, so the batch's last items are marked as refused in place of
 * the unknown ones. */
static void set_delivery_statuses(const struct otlp_sink *sink, struct bytes response,
                                  struct sink_item *items, size_t count)
{
    const struct bytes partial = member(response, 1);
    const size_t rejected = MIN(number_member(partial, 1), count);
    g_autofree char *words = text_member(partial, 2);
    g_autofree char *cause = quote(sink, words);
    for (size_t i = 0; i < count; i++) {
        items[i].delivery = i < count - rejected ? DELIVERY_ACCEPTED : DELIVERY_REFUSED;
        if (items[i].delivery == DELIVERY_REFUSED)
            items[i].refusal = g_strdup_printf(
                "the receiver rejected %zu of a batch of %zu%s%s", rejected, count,
                rejected < count ? " without saying which, so this one only stands for one" : "",
                cause);
    }
}

static bool deliver(void *context, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error)
{
    const struct otlp_sink *sink = context;
    g_autoptr(GString) body = make_body(sink, items, count);
    const struct client_request request = {
        .url = sink->url,
        .headers = (const char *const *)sink->headers,
        .body = bytes_of(body),
    };
    struct client_reply reply;
    if (!client_post(sink->client, &request, &reply, error)) {
        /* A gRPC server resets too large a call in mid-upload, and libcurl loses the status. */
        attempt->split = sink->grpc && count > 1 && body->len > GRPC_USUAL_LIMIT;
        return false;
    }
    if (!check_http(sink, &reply, attempt, error) ||
        (sink->grpc && !check_grpc(sink, &reply.body, attempt, error)))
        return false;
    const char *type = client_reply_header(sink->client, "Content-Type");
    if (type && g_str_has_prefix(type, "text/html"))
        return fail(error, ERROR_FAILED, "the reply is a web page, not OTLP");
    const bool is_json = type && g_str_has_prefix(type, "application/json");
    set_delivery_statuses(sink, is_json ? (struct bytes){ 0 } : reply.body, items, count);
    return true;
}

const struct sink_type otlp_sink = {
    .schemes = { "otlp+http", "otlp+https", "otlp+grpc", "otlp+grpcs" },
    .options = { "compression" },
    .secret_variable = "AALOG_OTLP_TOKEN",
    .open = open_otlp,
    .close = close_otlp,
    .encode = encode_record,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver,
};
