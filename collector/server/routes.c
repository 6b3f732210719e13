#include "collector/server/routes.h"

#include "collector/remote_query.h"
#include "collector/server/decisions/authzen_calls.h"
#include "collector/server/decisions/harness_calls.h"
#include "collector/server/reads.h"
#include "collector/server/remote_queries.h"
#include "collector/server/upload.h"
#include "collector/server/workers.h"
#include "enforce/remote/harness_routes.h"

#define UPLOAD .method = "POST", .lane = LANE_DECODE, .check = upload_check
#define OTLP(how, what) UPLOAD, .handle = upload_otlp, .dialect = (how), .signal = (what)
#define HARNESS .lane = LANE_DECODE, .check = harness_call_check, .handle = harness_call_take
#define AUTHZEN .method = "POST", .lane = LANE_DECODE, .check = authzen_check
#define READ .method = "GET", .lane = LANE_READ

static const struct route routes[] = {
    { .path = "/v1/events", UPLOAD, .handle = upload_events },
    { .path = "/v1/import/", UPLOAD, .handle = upload_import },
    { .path = "/v1/logs", OTLP(DIALECT_OTLP_HTTP, OTLP_LOGS) },
    { .path = "/v1/traces", OTLP(DIALECT_OTLP_HTTP, OTLP_TRACES) },
    { .path = "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
      OTLP(DIALECT_OTLP_GRPC, OTLP_LOGS) },
    { .path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
      OTLP(DIALECT_OTLP_GRPC, OTLP_TRACES) },
    { .path = "/v1/checkpoint", READ, .access = ACCESS_TOKEN, .handle = read_checkpoint },
    { .path = "/v1/templates/", READ, .handle = read_template },
    { .path = STATE_PATH, .method = "GET", HARNESS },
    { .path = DECISIONS_PATH, .method = "POST", HARNESS },
    { .path = EVALUATION_PATH, AUTHZEN, .handle = authzen_evaluate },
    { .path = EVALUATIONS_PATH, AUTHZEN, .handle = authzen_evaluate },
    { .path = AUTHZEN_CONFIGURATION_PATH,
      .method = "GET",
      .lane = LANE_LOOP,
      .access = ACCESS_ANYONE,
      .handle = authzen_describe },
    { .path = REMOTE_QUERY_PATH,
      .method = "POST",
      .lane = LANE_LOOP,
      .access = ACCESS_READER,
      .check = remote_query_check,
      .handle = remote_query_take },
    { .path = "/metrics",
      READ,
      .access = ACCESS_METRICS,
      .check = read_connections,
      .handle = read_metrics },
    { .path = "/healthz",
      .method = "GET",
      .lane = LANE_LOOP,
      .access = ACCESS_ANYONE,
      .handle = read_health },
    { .path = "/readyz",
      .method = "GET",
      .lane = LANE_LOOP,
      .access = ACCESS_ANYONE,
      .handle = read_readiness },
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; path && i < G_N_ELEMENTS(routes); i++) {
        const struct route *route = &routes[i];
        if (g_str_has_suffix(route->path, "/") ? g_str_has_prefix(path, route->path)
                                               : g_str_equal(path, route->path))
            return route;
    }
    return NULL;
}

static bool check_route(struct call *call)
{
    const struct route *route = call->route;
    if (!route)
        return call_refuse(
            call, HTTP_NOT_FOUND,
            "no such route; events go to /v1/events, and evaluations to " EVALUATION_PATH
            " or " EVALUATIONS_PATH);
    const char *method = exchange_method(call->exchange);
    if (!g_str_equal(g_str_equal(method, "HEAD") ? "GET" : method, route->method))
        return call_refuse(call, HTTP_METHOD_NOT_ALLOWED, "this route takes %s", route->method);
    if (exchange_is_grpc(call->exchange) != (route->dialect == DIALECT_OTLP_GRPC))
        return call_refuse(call, HTTP_UNSUPPORTED_TYPE, "this route %s gRPC",
                           route->dialect == DIALECT_OTLP_GRPC ? "takes only" : "does not take");
    call->operand =
        g_uri_unescape_string(exchange_path(call->exchange) + strlen(route->path), NULL);
    return call->operand || call_refuse(call, HTTP_BAD_REQUEST, "bad escape in the path");
}

static bool needs_token(const struct call *call)
{
    if (call->route->access == ACCESS_METRICS)
        return !call->settings->config->serve.public_metrics;
    return call->route->access != ACCESS_ANYONE;
}

static bool authorise(struct call *call)
{
    const struct token *token = call->token;
    const enum access access = call->route->access;
    if (access == ACCESS_READER)
        return token->reads ||
               call_refuse(
                   call, HTTP_FORBIDDEN,
                   "this token is for sending; reading takes one from \"aalog token add --read\"");
    if (access == ACCESS_SENDER && token->reads)
        return call_refuse(call, HTTP_FORBIDDEN, "this token may only run queries");
    /* Checkpoints and metrics count every tenant's records. */
    return !(token->reads && token->tenant) ||
           call_refuse(call, HTTP_FORBIDDEN, "this token may only ask about its tenant");
}

static bool authenticate(struct call *call)
{
    if (!needs_token(call))
        return true;
    const char *secret = call_secret(call);
    if (!secret)
        return call_refuse(call, HTTP_UNAUTHORIZED,
                           "send a token, as Authorization: Bearer SECRET");
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&call->token, token_unref);
    call->token = keyring_find(call->service->keyring, secret, &error);
    if (call->token) {
        exchange_set_owner(call->exchange, call->token->name);
        return authorise(call);
    }
    return error_is(error, ERROR_INPUT) ? call_refuse(call, HTTP_UNAUTHORIZED, "%s", error->message)
                                        : call_refuse_for_storage(call, error);
}

static struct call *call_of(struct exchange *exchange, struct service *service)
{
    struct call *call = exchange_data(exchange);
    if (!call) {
        call = call_new(service, exchange);
        call->route = find_route(exchange_path(exchange));
    }
    return call;
}

static void on_head(struct exchange *exchange, void *service)
{
    struct call *call = call_of(exchange, service);
    if (!check_route(call) || !authenticate(call) ||
        (call->route->check && !call->route->check(call)))
        call_reply(call);
}

/* The token is looked up again, so that a slow upload cannot outlast its revocation. */
static void on_request(struct exchange *exchange, void *service)
{
    struct call *call = call_of(exchange, service);
    if (authenticate(call))
        workers_take(call->service->workers, call);
    else
        call_reply(call);
}

static void on_refusal(struct exchange *exchange, unsigned status, const char *why, void *service)
{
    struct call *call = call_of(exchange, service);
    call_refuse(call, (enum http_status)status, "%s", why);
    call_reply(call);
}

const struct server_handler routes_handler = {
    .on_head = on_head,
    .on_request = on_request,
    .on_refusal = on_refusal,
};
