#include "collector/server/call.h"

#include "base/suggest.h"

/* From google.rpc.Code. */
enum rpc_code {
    RPC_INVALID_ARGUMENT = 3,
    RPC_RESOURCE_EXHAUSTED = 8,
    RPC_UNAVAILABLE = 14,
    RPC_UNAUTHENTICATED = 16,
};

static void call_free(void *data)
{
    struct call *call = data;
    g_free(call->refusal);
    g_string_free(call->body, TRUE);
    g_clear_pointer(&call->token, token_unref);
    g_free(call->operand);
    settings_unref(call->settings);
    g_free(call);
}

struct call *call_new(struct service *service, struct exchange *exchange)
{
    struct call *call = g_new(struct call, 1);
    *call = (struct call){
        .service = service,
        .exchange = exchange,
        .settings = settings_ref(service->settings),
        .began = g_get_monotonic_time(),
        .body = g_string_new(NULL),
    };
    exchange_set_data(exchange, call, call_free);
    return call;
}

const char *call_secret(const struct call *call)
{
    static const char scheme[] = "Bearer ";
    const char *header = exchange_header(call->exchange, "authorization");
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    header += strlen(scheme);
    return header + strspn(header, " ");
}

const char *call_request_id(const struct call *call)
{
    const char *id = exchange_header(call->exchange, REQUEST_ID_HEADER);
    if (!id || strlen(id) > REQUEST_ID_MAX_BYTES || !g_utf8_validate(id, -1, NULL))
        return NULL;
    for (const char *at = id; *at; at = g_utf8_next_char(at))
        if (*at != '\t' && g_unichar_iscntrl(g_utf8_get_char(at)))
            return NULL;
    return id;
}

bool call_has_type(const struct call *call, const char *media_type)
{
    const char *given = exchange_header(call->exchange, "content-type");
    const size_t size = strlen(media_type);
    return given && strcspn(given, "; \t") == size &&
           g_ascii_strncasecmp(given, media_type, size) == 0;
}

enum otlp_encoding call_otlp_encoding(const struct call *call)
{
    return exchange_is_grpc(call->exchange) || call_has_type(call, PROTOBUF_TYPE) ? OTLP_PROTOBUF
                                                                                  : OTLP_JSON;
}

static bool check_parameter(const char *name, const char *const *names, GError **error)
{
    struct suggestion suggestion = { .typed = name };
    for (; *names; names++) {
        if (g_str_equal(*names, name))
            return true;
        suggestion_offer(&suggestion, *names);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_USAGE, "unknown parameter \"%s\"%s", name, hint);
}

bool call_parameters(const struct call *call, const char *const *names, parameter_visitor *visit,
                     void *context, GError **error)
{
    const char *query = exchange_query(call->exchange);
    GUriParamsIter parameters;
    g_uri_params_iter_init(&parameters, query ? query : "", -1, "&", G_URI_PARAMS_WWW_FORM);
    for (;;) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        g_autoptr(GError) cause = NULL;
        if (!g_uri_params_iter_next(&parameters, &name, &value, &cause))
            return !cause || fail(error, ERROR_USAGE, "bad query: %s", cause->message);
        if (!check_parameter(name, names, error) || !visit(name, value, context, error))
            return false;
    }
}

GString *call_answer(struct call *call, const char *content_type)
{
    call->status = HTTP_OK;
    call->content_type = content_type;
    return g_string_truncate(call->body, 0);
}

void call_answer_json(struct call *call, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_string_append_c(g_string_append(call_answer(call, JSON_TYPE), text), '\n');
}

GString *call_answer_otlp(struct call *call)
{
    return call_answer(call, call_otlp_encoding(call) == OTLP_JSON ? JSON_TYPE : PROTOBUF_TYPE);
}

static enum rpc_code rpc_code_of(enum http_status status)
{
    switch (status) {
    case HTTP_UNAUTHORIZED:
        return RPC_UNAUTHENTICATED;
    case HTTP_TOO_LARGE:
        return RPC_RESOURCE_EXHAUSTED;
    case HTTP_UNAVAILABLE:
        return RPC_UNAVAILABLE;
    default:
        return RPC_INVALID_ARGUMENT;
    }
}

bool call_refuse(struct call *call, enum http_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(call->refusal);
    call->refusal = g_utf8_make_valid(why, -1);

    if (call->route && call->route->dialect != DIALECT_AALOG) {
        otlp_put_status(call_answer_otlp(call), call_otlp_encoding(call), (int)rpc_code_of(status),
                        call->refusal);
    } else {
        g_autoptr(json_t) answer = json_pack("{ss}", "error", call->refusal);
        call_answer_json(call, answer);
    }
    call->status = status;
    return false;
}

bool call_refuse_for_storage(struct call *call, const GError *fault)
{
    health_note_fault(call->service->health, fault);
    return call_refuse(call, HTTP_UNAVAILABLE, "the log's storage has a fault; try again");
}

static void count_call(const struct call *call)
{
    struct metrics *metrics = call->service->metrics;
    const char *route = call->route ? call->route->path : "(none)";
    char code[sizeof "200"];
    g_snprintf(code, sizeof code, "%u", (unsigned)call->status);
    metrics_add(metrics, METRIC_REQUESTS, LABELS(route, code), 1);
    metrics_add(metrics, METRIC_REQUEST_SECONDS, LABELS(route),
                (double)(g_get_monotonic_time() - call->began) / G_TIME_SPAN_SECOND);
}

void call_stream(struct call *call, const char *content_type, int descriptor)
{
    call->status = HTTP_OK;
    count_call(call);
    exchange_stream(call->exchange,
                    &(struct reply){ .status = HTTP_OK, .content_type = content_type }, descriptor);
}

void call_reply(struct call *call)
{
    const char *headers[] = {
        "x-content-type-options", "nosniff", call->header[0], call->header[1], NULL, NULL, NULL,
    };
    if (call->status == HTTP_UNAUTHORIZED) {
        headers[2] = "www-authenticate";
        headers[3] = "Bearer realm=\"aalog\"";
    } else if (call->status == HTTP_METHOD_NOT_ALLOWED && call->route) {
        headers[2] = "allow";
        headers[3] = call->route->method;
    }
    const char **last = &headers[headers[2] ? 4 : 2];
    last[1] = call_request_id(call);
    last[0] = last[1] ? "X-Request-ID" : NULL;
    count_call(call);
    const struct reply reply = {
        .status = call->status,
        .content_type = call->content_type,
        .body = bytes_of(call->body),
        .message = call->refusal,
        .headers = headers,
    };
    exchange_reply(call->exchange, &reply);
}
