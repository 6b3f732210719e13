/* The envoy format: the access logs of Envoy, Istio and Envoy Gateway, as text or JSON. */
#include "collector/sources/prefix.h"
#include "collector/sources/proxies/access_log.h"
#include "collector/sources/proxies/envoy_text.h"
#include "collector/sources/proxies/ztunnel.h"
#include "collector/sources/source_format.h"
#include "collector/sources/trace_context.h"

/* What Envoy Gateway calls Istio's keys, and what operators call the trace id. */
static const char *const other_names[][2] = {
    { "authority", ":authority" },
    { "path", "x-envoy-origin-path" },
    { "request_id", "x-request-id" },
    { "trace_id", "traceId" },
};

static struct bytes get(const struct log_entry *entry, const char *name)
{
    struct bytes value = log_entry_get(entry, name);
    for (size_t i = 0; i < G_N_ELEMENTS(other_names) && value.size == 0; i++)
        if (g_str_equal(name, other_names[i][0]))
            value = log_entry_get(entry, other_names[i][1]);
    return value;
}

/* `wanted` are separated by spaces. */
static bool has_flag(const struct log_entry *entry, const char *wanted)
{
    for (struct bytes flags = get(entry, "response_flags"); flags.size > 0;)
        if (text_is_one_of(text_take_until(&flags, ","), wanted))
            return true;
    return false;
}

static bool is_tcp(const struct log_entry *entry)
{
    return get(entry, "method").size == 0 && get(entry, "protocol").size == 0 &&
           text_has_only(get(entry, "response_code"), "0");
}

static struct bytes tunnel_target(const struct log_entry *entry)
{
    struct bytes upstream = text_after_last(
        text_or(get(entry, "upstream_host"), get(entry, "downstream_local_address")), "/");
    const struct bytes name = get(entry, "requested_server_name");
    if (name.size > 0)
        upstream = EMITTER_JOIN(entry->emitter, ":", name, endpoint_of(upstream).port);
    return text_or(get(entry, "authority"), upstream);
}

/* The default formats do not log the scheme. A client that names the host in its handshake uses
 * TLS; between sidecars, Istio puts a name of its own there. */
static bool seems_encrypted(const struct log_entry *entry, struct endpoint authority)
{
    const struct bytes port =
        text_or(authority.port, endpoint_of(get(entry, "upstream_host")).port);
    return text_is_one_of(port, "443 6443 8443 9443") ||
           (authority.host.size > 0 &&
            bytes_equal(get(entry, "requested_server_name"), authority.host));
}

static struct bytes url_of(const struct log_entry *entry)
{
    const struct bytes authority = get(entry, "authority");
    if (authority.size == 0)
        return get(entry, "path");
    const char *likely = seems_encrypted(entry, endpoint_of(authority)) ? "https" : "http";
    return http_url(entry->emitter, text_or(get(entry, "scheme"), text_of(likely)), authority,
                    get(entry, "path"));
}

/* Envoy AI Gateway says which MCP request a POST carried. What a tool does is unknown. */
static void set_mcp_request(const struct log_entry *entry, struct bytes method)
{
    struct emitter *emitter = entry->emitter;
    const struct bytes server = get(entry, "mcp.provider.name");
    emitter_set(emitter, FIELD_OPERATION, text_or(get(entry, "mcp.tool.name"), method));
    if (text_is_one_of(text_after_last(method, "/"), "list read get"))
        emitter_set_number(emitter, FIELD_EFFECT, EFFECT_READ);
    emitter_set(emitter, FIELD_RESOURCE,
                server.size > 0 ? EMITTER_JOIN(emitter, "", text_of("mcp://"), server)
                                : url_of(entry));
}

static void set_request(const struct log_entry *entry)
{
    struct emitter *emitter = entry->emitter;
    const struct bytes method = is_tcp(entry) ? text_of("CONNECT") : get(entry, "method");
    const struct bytes mcp_method = get(entry, "mcp.method.name");
    if (mcp_method.size > 0) {
        set_mcp_request(entry, mcp_method);
    } else {
        emitter_set_method(emitter, method);
        emitter_set(emitter, FIELD_RESOURCE,
                    text_is(method, "CONNECT") ? tunnel_target(entry) : url_of(entry));
    }
    emitter_set_address(emitter, get(entry, "upstream_host"));
    emitter_set(emitter, FIELD_BYTES_OUT, get(entry, "bytes_received"));
    emitter_set(emitter, FIELD_BYTES_IN, get(entry, "bytes_sent"));
}

/* Sets a denial, if a policy refused the request. */
static bool set_denial(const struct log_entry *entry)
{
    struct bytes details =
        text_or(get(entry, "response_code_details"), get(entry, "connection_termination_details"));
    const bool by_rbac = text_starts(details, "rbac_access_denied");
    const bool unlisted_host = text_starts(get(entry, "upstream_cluster"), "BlackHoleCluster") ||
                               text_is(get(entry, "route_name"), "block_all");
    if (has_flag(entry, "RL") || text_is_one_of(details, "local_rate_limited request_rate_limited"))
        emitter_set_number(entry->emitter, FIELD_REASON, REASON_LIMIT);
    else if (!text_find(details, "_access_denied") && !text_is(details, "ext_authz_denied") &&
             !unlisted_host && !has_flag(entry, "UAEX"))
        return false;
    emitter_set_number(entry->emitter, FIELD_DECISION, DECISION_DENY);
    if (by_rbac) {
        text_take_until(&details, "[");
        details.size -= details.size > 0;
        emitter_set(entry->emitter, FIELD_RULE, details);
    }
    return true;
}

/* Whether Envoy answered, or closed the connection, without choosing a server. */
static bool is_answered_locally(const struct log_entry *entry)
{
    const struct bytes details = get(entry, "response_code_details");
    if (get(entry, "upstream_host").size > 0 || text_find(details, "upstream_re") ||
        text_is(details, "via_upstream"))
        return false;
    return log_entry_has(entry, "upstream_host") || details.size > 0 || has_flag(entry, "NR NC UH");
}

static enum outcome outcome_of(const struct log_entry *entry)
{
    const struct bytes grpc_status = get(entry, "grpc_status");
    if (has_flag(entry, "UT") ||
        text_is_one_of(grpc_status, "4 DeadlineExceeded DEADLINE_EXCEEDED"))
        return OUTCOME_TIMEOUT;
    const enum outcome outcome = outcome_of_http_status(get(entry, "response_code"));
    /* The status is sent first, so it says nothing of a response that was cut short, or of a gRPC
     * call. */
    if (outcome == OUTCOME_SUCCESS &&
        (has_flag(entry, "UC UR UPE UMSDR") ||
         (grpc_status.size > 0 && !text_is_one_of(grpc_status, "0 OK"))))
        return OUTCOME_FAILURE;
    if (outcome != OUTCOME_UNKNOWN)
        return outcome;
    if (get(entry, "response_flags").size > 0)
        return OUTCOME_FAILURE;
    return is_tcp(entry) ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
}

static void set_result(const struct log_entry *entry)
{
    const struct bytes status = get(entry, "response_code");
    if (set_denial(entry))
        return;
    /* RBAC sets no flag, and a gRPC call that it denies logs 200. An outcome would say that the
     * request was let through. */
    if (is_answered_locally(entry)) {
        emitter_set_local_denial(entry->emitter, status);
        return;
    }
    const bool from_server = text_is(get(entry, "response_code_details"), "via_upstream");
    if (!from_server && get(entry, "upstream_host").size == 0 &&
        text_is_one_of(status, "401 403 429"))
        return;
    emitter_set_number(entry->emitter, FIELD_OUTCOME, outcome_of(entry));
    /* Without the details, Envoy's own 403 reads like the server's. */
    if (from_server || !text_is(status, "403"))
        emitter_set_number(entry->emitter, FIELD_DECISION, DECISION_ALLOW);
}

static void emit_request(const struct log_entry *entry)
{
    static const char *const kept[][2] = {
        { "status", "response_code" },
        { "flags", "response_flags" },
        { "duration_ms", "duration" },
        { "client", "downstream_remote_address" },
        /* Not `request`: services pass one id on to many calls, which would then count as one. */
        { "request_id", "request_id" },
    };
    emitter_begin(entry->emitter, KIND_ACTION, COMPONENT_NETWORK);
    emitter_set(entry->emitter, FIELD_TIME, get(entry, "start_time"));
    set_request(entry);
    set_result(entry);
    emitter_set_trace(entry->emitter,
                      (struct trace_context){ get(entry, "traceparent"), get(entry, "trace_id"),
                                              get(entry, "span_id") });
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        emitter_set_attr(entry->emitter, kept[i][0], get(entry, kept[i][1]));
    log_entry_emit(entry);
}

static bool read_json(struct emitter *emitter, struct bytes text, GError **error)
{
    struct log_entry entry = { .emitter = emitter };
    if (!node_parse_object(text, &entry.json, error))
        return false;
    if (node_exists(node_member(entry.json, "start_time"))) {
        if (!log_entry_has(&entry, "method") && !is_tcp(&entry) && !has_flag(&entry, "DPE"))
            return fail(error, ERROR_INPUT, "an Envoy entry for a request needs \"method\"");
        if (!log_entry_has(&entry, "method") && tunnel_target(&entry).size == 0)
            return fail(error, ERROR_INPUT, "an Envoy entry needs \"method\" or \"upstream_host\"");
        emit_request(&entry);
    } else if (!ztunnel_read_json(emitter, entry.json)) {
        if (!is_program_message(entry.json))
            return fail(error, ERROR_INPUT, "an Envoy access log entry needs \"start_time\"");
        emitter_skip(emitter);
    }
    return true;
}

/* A container's output mixes in the proxy's own messages, which have a level after their time. */
static bool is_proxy_message(struct bytes text)
{
    static struct prefix message = {
        "(?:\\S+Z\\t *|\\[[-0-9 :.]+]\\[[0-9]+]\\[)(?:trace|debug|info|warn|err|crit)", NULL
    };
    return prefix_skip(&message, &text);
}

static bool read_line(struct emitter *emitter, struct bytes text, GError **error)
{
    if (text_opens_object(text))
        return read_json(emitter, text, error);
    struct line line;
    if (envoy_line_split(emitter_state(emitter), text, &line)) {
        emit_request(&(struct log_entry){ .emitter = emitter, .line = &line });
        if (line_holds_another(&line))
            emitter_refuse(emitter, LINES_JOINED);
    } else if (!ztunnel_read_line(emitter, text)) {
        if (!is_proxy_message(text))
            return fail(
                error, ERROR_INPUT,
                "the line fits no default format of Envoy or Istio; give yours with --logformat");
        emitter_skip(emitter);
    }
    return true;
}

static void *open_layouts(const char *logformat, GError **error)
{
    return envoy_layouts_new(logformat, error);
}

static void close_layouts(void *layouts)
{
    g_ptr_array_unref(layouts);
}

static bool recognises(struct bytes sample)
{
    return sample_matches(sample, "^\\[[-0-9]+T[0-9:.]+Z] \"") ||
           (sample_has(sample, "\"start_time\"") && sample_has(sample, "\"response_code\""));
}

const struct source_format envoy_format = {
    .name = "envoy",
    .summary = "Access logs of Envoy, Istio and Envoy Gateway, as text or JSON",
    .framing = FRAMING_LINES,
    .takes_logformat = true,
    .recognises = recognises,
    .read = read_line,
    .open = open_layouts,
    .close = close_layouts,
};
