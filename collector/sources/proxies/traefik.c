/* The traefik format: Traefik's access log, as JSON or in its common log format, whose columns get
 * the JSON's names. */
#include "collector/sources/prefix.h"
#include "collector/sources/proxies/access_log.h"
#include "collector/sources/source_format.h"
#include "collector/sources/trace_context.h"
#include "event/timestamp.h"

#include <inttypes.h>

enum {
    NANOSECONDS_PER_MILLISECOND = 1000000
};

/* A column, and the fixed text after it. Referer and user agent are one, since Traefik does not
 * escape the quotes in either. */
static const char *const common_columns[][2] = {
    { "ClientHost", " - " },     { "ClientUsername", " [" },
    { "StartUTC", "] \"" },      { "RequestMethod", " " },
    { "RequestPath", " " },      { "RequestProtocol", "\" " },
    { "DownstreamStatus", " " }, { "DownstreamContentSize", " \"" },
    { "headers", "\" " },        { "RequestCount", " \"" },
    { "RouterName", "\" \"" },   { "ServiceURL", "\" " },
    { "milliseconds", "ms" },
};

static void *open_layout(const char *logformat G_GNUC_UNUSED, GError **error)
{
    g_autoptr(LineLayout) layout = line_layout_new();
    for (size_t i = 0; i < G_N_ELEMENTS(common_columns); i++) {
        if (!line_layout_add_column(layout, common_columns[i][0], error))
            return NULL;
        for (const char *fixed = common_columns[i][1]; *fixed; fixed++)
            line_layout_add_char(layout, *fixed);
    }
    layout->free_text_column = line_layout_find(layout, "headers");
    return g_steal_pointer(&layout);
}

static void close_layout(void *layout)
{
    line_layout_free(layout);
}

static struct bytes url_of(const struct log_entry *entry)
{
    const struct bytes host =
        text_or(log_entry_get(entry, "RequestAddr"), log_entry_get(entry, "RequestHost"));
    const struct bytes path = log_entry_get(entry, "RequestPath");
    if (text_is(log_entry_get(entry, "RequestMethod"), "CONNECT"))
        return host;
    if (host.size == 0)
        return path;
    return http_url(entry->emitter, log_entry_get(entry, "RequestScheme"), host, path);
}

/* A request that no server saw gets no outcome, which would say that it was let through. */
static void set_result(const struct log_entry *entry)
{
    struct emitter *emitter = entry->emitter;
    const struct bytes origin_status = log_entry_get(entry, "OriginStatus");
    const struct bytes status = text_or(log_entry_get(entry, "DownstreamStatus"), origin_status);
    const struct bytes server =
        text_or(log_entry_get(entry, "ServiceAddr"), log_entry_get(entry, "ServiceURL"));
    emitter_set_attr(emitter, "status", status);
    emitter_set_address(emitter, server);
    if (server.size == 0 && outcome_of_http_status(origin_status) == OUTCOME_UNKNOWN) {
        emitter_set_local_denial(emitter, status);
        return;
    }
    emitter_set_number(emitter, FIELD_DECISION, DECISION_ALLOW);
    /* 499 says that the client left, perhaps after the server had done the work. */
    if (!text_is(status, "499"))
        emitter_set_number(emitter, FIELD_OUTCOME, outcome_of_http_status(status));
}

static void set_times(const struct log_entry *entry)
{
    struct emitter *emitter = entry->emitter;
    const struct bytes start =
        text_or(log_entry_get(entry, "StartUTC"), log_entry_get(entry, "StartLocal"));
    int64_t number = 0;
    char formatted[TIMESTAMP_SIZE];
    emitter_set(emitter, FIELD_TIME,
                entry->line && common_log_time(start, &number)
                    ? text_of(timestamp_format(number, formatted))
                    : text_or(start, log_entry_get(entry, "time")));
    emitter_set_attr(emitter, "duration_ms",
                     text_to_number(log_entry_get(entry, "Duration"), &number)
                         ? emitter_printf(emitter, "%" PRId64, number / NANOSECONDS_PER_MILLISECOND)
                         : log_entry_get(entry, "milliseconds"));
}

static void emit_request(const struct log_entry *entry)
{
    struct emitter *emitter = entry->emitter;
    emitter_begin(emitter, KIND_ACTION, COMPONENT_NETWORK);
    set_times(entry);
    emitter_set_method(emitter, log_entry_get(entry, "RequestMethod"));
    emitter_set(emitter, FIELD_RESOURCE, url_of(entry));
    emitter_set(emitter, FIELD_BYTES_OUT, log_entry_get(entry, "RequestContentSize"));
    emitter_set(emitter, FIELD_BYTES_IN, log_entry_get(entry, "DownstreamContentSize"));
    set_result(entry);
    emitter_set_trace(emitter, (struct trace_context){
                                   log_entry_get(entry, "request_Traceparent"),
                                   log_entry_get(entry, "TraceId"),
                                   log_entry_get(entry, "SpanId"),
                               });
    emitter_set_attr(emitter, "client", log_entry_get(entry, "ClientHost"));
    emitter_set_attr(emitter, "router", log_entry_get(entry, "RouterName"));
    /* Not `credential`: Traefik also logs names that it has not verified. */
    emitter_set_attr(emitter, "username", log_entry_get(entry, "ClientUsername"));
    log_entry_emit(entry);
}

static bool read_json(struct emitter *emitter, struct bytes text, GError **error)
{
    struct log_entry entry = { .emitter = emitter };
    if (!node_parse_object(text, &entry.json, error))
        return false;
    if (node_exists(node_member(entry.json, "RequestMethod")))
        emit_request(&entry);
    else if (is_program_message(entry.json))
        emitter_skip(emitter);
    else
        return fail(error, ERROR_INPUT, "a Traefik access log entry needs \"RequestMethod\"");
    return true;
}

/* Traefik's own messages, of version 3, perhaps coloured, and of version 2. */
static bool is_proxy_message(struct bytes text)
{
    static struct prefix message = {
        "(?:\\e\\[\\d+m)?\\d{4}-\\d\\d-\\d\\dT\\S+ (?:\\e\\[\\d+m)?(?:TRC|DBG|INF|WRN|ERR|FTL)\\b|"
        "time=\"[^\"]+\" level=[a-z]+ msg=",
        NULL,
    };
    return prefix_skip(&message, &text);
}

static bool read_line(struct emitter *emitter, struct bytes text, GError **error)
{
    struct line line;
    if (text_opens_object(text))
        return read_json(emitter, text, error);
    if (is_proxy_message(text)) {
        emitter_skip(emitter);
        return true;
    }
    if (!line_split(emitter_state(emitter), text, &line) ||
        text_find(text_after_last(line_value(&line, "ClientHost"), ", "), " ") ||
        !line_value_is_number(&line, "DownstreamStatus") ||
        !line_value_is_number(&line, "RequestCount"))
        return fail(error, ERROR_INPUT, "the line is neither Traefik's JSON nor its common format");
    emit_request(&(struct log_entry){ .emitter = emitter, .line = &line });
    if (line_holds_another(&line))
        emitter_refuse(emitter, LINES_JOINED);
    return true;
}

static bool recognises(struct bytes sample)
{
    return (sample_has(sample, "\"RequestMethod\"") &&
            sample_has(sample, "\"DownstreamStatus\"")) ||
           sample_matches(sample, "\" \\d+ \"[^\" ]+\" \"[^\" ]+\" \\d+ms\\r?$");
}

const struct source_format traefik_format = {
    .name = "traefik",
    .summary = "Traefik's access log, as JSON or in the common log format",
    .framing = FRAMING_LINES,
    .recognises = recognises,
    .read = read_line,
    .open = open_layout,
    .close = close_layout,
};
