/* The access logs of Envoy, Istio and Envoy Gateway, as text or JSON. */
#include "collector/sources/envoy_text.h"
#include "collector/sources/format.h"
#include "collector/sources/meaning.h"

struct entry {
    struct reading *reading;
    const struct line *line; /* NULL for JSON */
    struct node json;
};

/* What Envoy Gateway calls Istio's keys. */
static const char *const other_names[][2] = {
    { "authority", ":authority" },
    { "path", "x-envoy-origin-path" },
    { "request_id", "x-request-id" },
};

static struct bytes get(const struct entry *entry, const char *name)
{
    if (entry->line)
        return line_value(entry->line, name);
    struct node value = node_member(entry->json, name);
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++)
        if (!node_exists(value) && g_str_equal(name, other_names[i][0]))
            value = node_member(entry->json, other_names[i][1]);
    return node_is(value, "-") ? text_of(NULL) : node_text(value, reading_arena(entry->reading));
}

static bool has_flag(const struct entry *entry, const char *flag)
{
    for (struct bytes flags = get(entry, "response_flags"); flags.size > 0;)
        if (text_is(text_take_until(&flags, ","), flag))
            return true;
    return false;
}

struct endpoint {
    struct bytes host, port;
};

/* From [tcp://]HOST:PORT, where an IPv6 host has brackets. */
static struct endpoint endpoint_of(struct bytes text)
{
    if (text_find(text, "://"))
        text_take_until(&text, "://");
    const bool bracketed = text_starts(text, "[");
    if (bracketed)
        text_take_until(&text, "[");
    const struct bytes host = text_take_until(&text, bracketed ? "]:" : ":");
    return (struct endpoint){ host, text };
}

static struct bytes tunnel_target(const struct entry *entry)
{
    struct bytes upstream =
        text_or(get(entry, "upstream_host"), get(entry, "downstream_local_address"));
    if (text_find(upstream, "://"))
        text_take_until(&upstream, "://");
    const struct bytes name = get(entry, "requested_server_name");
    if (name.size > 0)
        upstream = READING_JOIN(entry->reading, ":", name, endpoint_of(upstream).port);
    return text_or(get(entry, "authority"), upstream);
}

/* The default formats do not log the scheme, so it goes by the port. */
static struct bytes url_of(const struct entry *entry)
{
    const struct bytes authority = get(entry, "authority");
    if (authority.size == 0)
        return get(entry, "path");
    const struct bytes port =
        text_or(endpoint_of(authority).port, endpoint_of(get(entry, "upstream_host")).port);
    const struct bytes scheme =
        text_or(get(entry, "scheme"), text_of(text_is(port, "443") ? "https" : "http"));
    const struct bytes path = get(entry, "path");
    return READING_JOIN(entry->reading, "", scheme, text_of("://"), authority,
                        text_starts(path, "/") ? path : text_of(NULL));
}

static void set_request(const struct entry *entry)
{
    struct reading *reading = entry->reading;
    const struct bytes method = text_or(get(entry, "method"), text_of("CONNECT"));
    const enum effect effect = effect_of_http_method(method);
    reading_set(reading, FIELD_OPERATION, method);
    reading_set_number(reading, FIELD_EFFECT, effect);
    reading_set(reading, FIELD_RESOURCE,
                effect == EFFECT_CONNECT ? tunnel_target(entry) : url_of(entry));
    reading_set(reading, FIELD_ADDRESS, endpoint_of(get(entry, "upstream_host")).host);
    reading_set(reading, FIELD_BYTES_OUT, get(entry, "bytes_received"));
    reading_set(reading, FIELD_BYTES_IN, get(entry, "bytes_sent"));
}

/* Sets a denial, if a policy refused the request. */
static bool set_denial(const struct entry *entry)
{
    struct bytes details =
        text_or(get(entry, "response_code_details"), get(entry, "connection_termination_details"));
    const bool by_rbac = text_starts(details, "rbac_access_denied");
    const bool unlisted_host = text_starts(get(entry, "upstream_cluster"), "BlackHoleCluster") ||
                               text_is(get(entry, "route_name"), "block_all");
    if (has_flag(entry, "RL"))
        reading_set_number(entry->reading, FIELD_REASON, REASON_LIMIT);
    else if (!text_find(details, "_access_denied") && !unlisted_host && !has_flag(entry, "UAEX"))
        return false;
    reading_set_number(entry->reading, FIELD_DECISION, DECISION_DENY);
    if (by_rbac) {
        text_take_until(&details, "[");
        details.size -= details.size > 0;
        reading_set(entry->reading, FIELD_RULE, details);
    }
    return true;
}

static enum outcome outcome_of(const struct entry *entry)
{
    if (has_flag(entry, "UT"))
        return OUTCOME_TIMEOUT;
    const enum outcome outcome = outcome_of_http_status(get(entry, "response_code"));
    if (outcome != OUTCOME_UNKNOWN)
        return outcome;
    if (get(entry, "response_flags").size > 0)
        return OUTCOME_FAILURE;
    return get(entry, "method").size == 0 ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
}

static void set_result(const struct entry *entry)
{
    if (set_denial(entry))
        return;
    reading_set_number(entry->reading, FIELD_OUTCOME, outcome_of(entry));
    /* Without the details, Envoy's own 403 reads like the server's. */
    if (!text_is(get(entry, "response_code"), "403") ||
        text_is(get(entry, "response_code_details"), "via_upstream"))
        reading_set_number(entry->reading, FIELD_DECISION, DECISION_ALLOW);
}

static void describe(const struct entry *entry)
{
    static const char *const kept[][2] = {
        { "status", "response_code" },
        { "flags", "response_flags" },
        { "duration_ms", "duration" },
        { "client", "downstream_remote_address" },
        /* Not `request`: services pass one id on to many calls, which would then count as one. */
        { "request_id", "request_id" },
    };
    reading_begin(entry->reading, KIND_ACTION, COMPONENT_NETWORK);
    reading_set(entry->reading, FIELD_TIME, get(entry, "start_time"));
    set_request(entry);
    set_result(entry);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        reading_set_attr(entry->reading, kept[i][0], get(entry, kept[i][1]));
}

static bool read_json(struct reading *reading, struct bytes text, GError **error)
{
    struct entry entry = { .reading = reading };
    if (!node_parse_object(text, &entry.json, error))
        return false;
    if (!node_exists(node_member(entry.json, "start_time"))) {
        if (!node_exists(node_member(entry.json, "level")))
            return fail(error, ERROR_INPUT, "an Envoy access log entry needs \"start_time\"");
        reading_skip(reading);
        return true;
    }
    describe(&entry);
    reading_emit_json(reading, entry.json);
    return true;
}

/* A container's output mixes in the proxy's own messages, which have a level after their time. */
static bool is_proxy_message(struct bytes text)
{
    text.size = MIN(text.size, 80);
    return sample_matches(
        text, "\\A(\\S+Z\\t|\\[[-0-9 :.]+]\\[[0-9]+]\\[)(trace|debug|info|warn|err|crit)");
}

static bool read_line(struct reading *reading, struct bytes text, GError **error)
{
    if (text_opens_object(text))
        return read_json(reading, text, error);
    struct line line;
    if (envoy_line_split(reading_state(reading), text, &line)) {
        describe(&(struct entry){ .reading = reading, .line = &line });
        reading_emit(reading, line_value, &line);
    } else if (is_proxy_message(text)) {
        reading_skip(reading);
    } else {
        return fail(
            error, ERROR_INPUT,
            "the line fits no default format of Envoy or Istio; give yours with --logformat");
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

SOURCE_FORMAT(envoy) = {
    .name = "envoy",
    .summary = "Access logs of Envoy, Istio and Envoy Gateway, as text or JSON",
    .framing = FRAMING_LINES,
    .takes_logformat = true,
    .recognises = recognises,
    .read = read_line,
    .open = open_layouts,
    .close = close_layouts,
};
