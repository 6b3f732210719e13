/* The OTLP sink: sends log records over HTTP or gRPC. */
#include "exporters/otlp.h"

#include "base/json/json.h"
#include "base/text.h"
#include "exporters/sinks/sink.h"
#include "net/compression.h"
#include "net/grpc.h"
#include "net/otlp/otlp_wire.h"

#include <inttypes.h>
#include <zlib.h>

#define GRPC_PATH "/opentelemetry.proto.collector.logs.v1.LogsService/Export"

enum {
    GRPC_UNKNOWN = 2,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_OUT_OF_RANGE = 11,
    GRPC_INTERNAL = 13,
    SMALL_REQUEST_BYTES =
        64 << 10, /* no receiver is taken to find this too large, unless it says so */
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct otlp_sink {
    struct client *client;
    char *url;
    char **headers;
    GString *inflated;    /* the last compressed reply */
    size_t largest_taken; /* the receiver is known to take requests of this size */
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
        g_strv_builder_add_many(headers, "Content-Type: application/x-protobuf", NO_EXPECT_HEADER,
                                NULL);
    if (sink->gzip)
        g_strv_builder_add(headers, sink->grpc ? "grpc-encoding: gzip" : "Content-Encoding: gzip");
    return g_strv_builder_end(headers);
}

static void *open_otlp(const struct sink_settings *settings, GError **error)
{
    const char *compression = sink_option(settings, "compression", NULL);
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
    *sink = (struct otlp_sink){ .largest_taken = SMALL_REQUEST_BYTES, .grpc = grpc, .gzip = gzip };
    sink->inflated = g_string_new(NULL);
    sink->headers = make_headers(sink);
    sink->url = g_uri_join(
        G_URI_FLAGS_ENCODED, g_str_has_suffix(settings->scheme, "s") ? "https" : "http", NULL,
        g_uri_get_host(settings->url), port < 0 && !has_path ? usual_port : port, path, NULL, NULL);
    struct client_options connection = settings->connection;
    connection.http2_only = grpc;
    if (client_check_url(sink->url, error))
        sink->client = client_new(&connection, error);
    if (sink->client && settings->secret)
        client_authorize(sink->client, "Bearer", settings->secret);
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
    g_autofree char *quoted = client_quote(sink->client, words);
    return g_strconcat(*quoted ? ": " : "", quoted, NULL);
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
        const uint64_t seconds = MIN(number_member(duration, 1), RETRY_AFTER_MAX_SECONDS);
        const uint64_t microseconds = number_member(duration, 2) / 1000 % G_USEC_PER_SEC;
        *delay = (GTimeSpan)(seconds * G_USEC_PER_SEC + microseconds);
        return true;
    }
    return false;
}

static bool reply_has_type(const struct otlp_sink *sink, const char *wanted)
{
    const char *type = client_reply_header(sink->client, "Content-Type");
    return type && g_ascii_strncasecmp(type, wanted, strlen(wanted)) == 0;
}

static bool check_http(const struct otlp_sink *sink, const struct client_reply *reply,
                       struct attempt *attempt, GError **error)
{
    if (sink->grpc ? reply->status == HTTP_OK : reply->status / 100 == 2)
        return true;
    attempt->fault = sink_fault_of_status(reply->status);
    attempt->retry_after = reply->retry_after;
    g_autofree char *words = reply_has_type(sink, "application/x-protobuf")
                                 ? text_member(reply->body, 2)
                                 : g_strndup((const char *)reply->body.at, reply->body.size);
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

/* Receivers give status 8 for too large a message, and also for passing overload. Those of the
 * common gRPC libraries say when it is the size. */
static enum attempt_fault grpc_fault(uint64_t code, const char *words, bool may_be_too_large)
{
    const bool names_size =
        words && g_regex_match_simple("larger than max|exceeds maximum|too large", words,
                                      G_REGEX_RAW | G_REGEX_CASELESS, 0);
    if (code == GRPC_INVALID_ARGUMENT ||
        (names_size && (code == GRPC_RESOURCE_EXHAUSTED || code == GRPC_OUT_OF_RANGE)))
        return FAULT_OF_ITEMS;
    if (code == GRPC_RESOURCE_EXHAUSTED)
        return may_be_too_large ? FAULT_OF_EITHER : FAULT_OF_SINK;
    const bool is_unexplained =
        code == GRPC_UNKNOWN || code == GRPC_PERMISSION_DENIED || code == GRPC_INTERNAL;
    return is_unexplained ? FAULT_UNEXPLAINED : FAULT_OF_SINK;
}

/* Replaces the body with its message. */
static bool check_grpc(const struct otlp_sink *sink, size_t request_size, struct bytes *body,
                       struct attempt *attempt, GError **error)
{
    const char *status = client_reply_header(sink->client, "grpc-status");
    guint64 code = 0;
    if (!status || !g_ascii_string_to_unsigned(status, 10, 0, UINT8_MAX, &code, NULL))
        return fail(error, ERROR_FAILED, "the reply has no gRPC status");
    if (code == 0)
        return unframe(sink, body, error);
    g_autofree char *words =
        g_uri_unescape_string(client_reply_header(sink->client, "grpc-message"), NULL);
    attempt->fault = find_retry_info(sink->client, &attempt->retry_after)
                         ? FAULT_OF_SINK
                         : grpc_fault(code, words, request_size > sink->largest_taken);
    g_autofree char *cause = quote(sink, words);
    return fail(error, ERROR_FAILED, "gRPC status %" PRIu64 "%s", (uint64_t)code, cause);
}

/* An ExportLogsServiceResponse. */
typedef struct response {
    uint64_t rejected;
    char *message; /* or NULL */
} Response;

static void response_clear(struct response *response)
{
    g_free(response->message);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Response, response_clear)

static bool read_protobuf_response(struct bytes body, struct response *response)
{
    struct cursor in = cursor_over(body);
    for (struct wire_field field; wire_next(&in, &field);)
        continue;
    const struct bytes partial = member(body, 1);
    *response = (struct response){ number_member(partial, 1), text_member(partial, 2) };
    return cursor_finished(&in);
}

static json_t *either_member(const json_t *object, const char *name, const char *other_spelling)
{
    json_t *value = json_object_get(object, name);
    return value ? value : json_object_get(object, other_spelling);
}

/* Some receivers answer protobuf in JSON. Any other JSON comes from some other service. */
static bool read_json_response(struct bytes body, struct response *response)
{
    g_autoptr(json_t) object = json_loadb((const char *)body.at, body.size, 0, NULL);
    const json_t *partial = either_member(object, "partialSuccess", "partial_success");
    const json_t *count = either_member(partial, "rejectedLogRecords", "rejected_log_records");
    int64_t rejected = json_integer_value(count);
    if (json_is_string(count) && !text_to_number(text_of(json_string_value(count)), &rejected))
        return false;
    response->rejected = (uint64_t)MAX(rejected, 0);
    response->message =
        g_strdup(json_string_value(either_member(partial, "errorMessage", "error_message")));
    return json_is_object(object) && (partial || json_object_size(object) == 0);
}

static bool read_response(const struct otlp_sink *sink, struct bytes body,
                          struct response *response, GError **error)
{
    bool is_otlp = body.size == 0 && !reply_has_type(sink, "text/html");
    if (sink->grpc || reply_has_type(sink, "application/x-protobuf"))
        is_otlp = read_protobuf_response(body, response);
    else if (body.size > 0 && reply_has_type(sink, "application/json"))
        is_otlp = read_json_response(body, response);
    return is_otlp || fail(error, ERROR_FAILED, "the reply is not OTLP; check the URL");
}

/* A partial success gives only a count, so the request's last items are marked as refused in place
 * of the unknown ones. */
static void take_response(const struct otlp_sink *sink, const struct response *response,
                          struct sink_item *items, size_t count, struct attempt *attempt)
{
    const size_t rejected = MIN(response->rejected, count);
    g_autofree char *cause = quote(sink, response->message);
    if (rejected == 0 && *cause)
        attempt->warning = client_quote(sink->client, response->message);
    attempt->refusals_are_unnamed = rejected < count;
    sink_items_accept(items, count - rejected);
    for (size_t i = count - rejected; i < count; i++) {
        items[i].delivery = rejected < count ? DELIVERY_REFUSED : DELIVERY_DOUBTED;
        items[i].refusal = g_strdup_printf(
            "the receiver rejected %zu of a batch of %zu%s%s", rejected, count,
            rejected < count ? " without saying which, so this one only stands for one" : "",
            cause);
    }
}

static bool deliver(void *context, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error)
{
    struct otlp_sink *sink = context;
    g_autoptr(GString) body = make_body(sink, items, count);
    const struct client_request request = {
        .url = sink->url,
        .headers = (const char *const *)sink->headers,
        .body = bytes_of(body),
    };
    struct client_reply reply;
    g_auto(Response) response = { 0 };
    attempt->fault = FAULT_UNEXPLAINED;
    if (!client_post(sink->client, &request, &reply, error) ||
        !check_http(sink, &reply, attempt, error) ||
        (sink->grpc && !check_grpc(sink, body->len, &reply.body, attempt, error)) ||
        !read_response(sink, reply.body, &response, error))
        return false;
    sink->largest_taken = MAX(sink->largest_taken, body->len);
    take_response(sink, &response, items, count, attempt);
    return true;
}

const struct sink_type otlp_sink = {
    .schemes = { "otlp+http", "otlp+https", "otlp+grpc", "otlp+grpcs" },
    .options = { "compression" },
    .secret_variable = "AALOG_OTLP_TOKEN",
    .is_http = true,
    .open = open_otlp,
    .close = close_otlp,
    .encode = encode_record,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver,
};
