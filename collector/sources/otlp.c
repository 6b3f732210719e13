/* OTLP logs and traces. Each record is described by the first convention that knows it, then by
 * what all records share, then by its aalog.* attributes; later words replace earlier ones. */
#include "collector/sources/format.h"
#include "collector/sources/otlp_json.h"
#include "collector/sources/otlp_record.h"
#include "collector/sources/text.h"

static void set_nanoseconds(struct reading *reading, uint64_t time)
{
    if (time > 0)
        reading_set(reading, FIELD_TIME,
                    reading_printf(reading, "%" G_GUINT64_FORMAT ".%06u", time / 1000000000,
                                   (unsigned)(time % 1000000000 / 1000)));
}

static void set_time(const struct otlp_record *record)
{
    const Otlp__LogRecord *log = record->log;
    const uint64_t time = log ? log->time_unix_nano : record->span->start_time_unix_nano;
    set_nanoseconds(record->reading,
                    log ? log->observed_time_unix_nano : record->span->end_time_unix_nano);
    if (time == 0)
        OTLP_SET(record, FIELD_TIME, "event.timestamp");
    set_nanoseconds(record->reading, time);
}

static void set_common_fields(const struct otlp_record *record)
{
    struct reading *reading = record->reading;
    const Otlp__LogRecord *log = record->log;
    const struct bytes span_id =
        otlp_id_text(record, log ? log->span_id : record->span->span_id, SPAN_ID_BYTES);
    set_time(record);
    reading_set(reading, FIELD_SPAN_ID, span_id);
    reading_set(reading, FIELD_TRACE_ID,
                otlp_id_text(record, log ? log->trace_id : record->span->trace_id, TRACE_ID_BYTES));
    /* Many log records may lie in one span, so its id does not identify them. */
    reading_set(reading, FIELD_ID, log ? otlp_text(record, "log.record.uid") : span_id);

    const struct bytes service = otlp_text(record, "service.name");
    if (!text_starts(service, "unknown_service"))
        reading_set(reading, FIELD_SOURCE, service);
    OTLP_SET(record, FIELD_TASK, "task.id");
    OTLP_SET(record, FIELD_PRINCIPAL, "user.email");
}

static struct bytes look_up(const void *record, const char *name)
{
    return otlp_text(record, name);
}

static bool begin_event(const struct otlp_record *record)
{
    if (otlp_begin_agent_event(record) || otlp_begin_genai_call(record)) {
        /* A session is only a stand-in, and must not hide the task that a credential leads to. */
        if (!otlp_find(record, OWN_PREFIX "credential"))
            OTLP_SET(record, FIELD_TASK, "gen_ai.conversation.id", "conversation.id", "session.id",
                     "mcp.session.id");
        return true;
    }
    if (!otlp_declares_event(record))
        return false;
    reading_begin(record->reading, KIND_ACTION, COMPONENT_HARNESS);
    return true;
}

static void read_record(struct otlp_record *record, Otlp__KeyValue *const *attributes, size_t count)
{
    g_autoptr(GError) error = NULL;
    arena_reset(reading_arena(record->reading));
    otlp_record_load(record, OTLP_RECORD, attributes, count);
    if (!begin_event(record)) {
        reading_skip(record->reading);
        return;
    }
    set_common_fields(record);
    if (otlp_set_own_fields(record, &error))
        reading_emit(record->reading, look_up, record);
    else
        reading_refuse(record->reading, error->message);
}

static void on_resource(const Otlp__Resource *resource, void *record)
{
    otlp_record_load(record, OTLP_RESOURCE, resource->attributes, resource->n_attributes);
}

static void on_scope(const Otlp__InstrumentationScope *scope, void *record)
{
    otlp_record_load(record, OTLP_SCOPE, scope->attributes, scope->n_attributes);
}

static void on_log(const Otlp__LogRecord *log, void *context)
{
    struct otlp_record *record = context;
    record->log = log;
    read_record(record, log->attributes, log->n_attributes);
}

static void on_span(const Otlp__Span *span, void *context)
{
    struct otlp_record *record = context;
    record->span = span;
    read_record(record, span->attributes, span->n_attributes);
}

static void on_unreadable(const char *cause, void *context)
{
    const struct otlp_record *record = context;
    reading_refuse(record->reading, cause);
}

static bool read_request(struct reading *reading, struct bytes request, enum otlp_signal signal,
                         GError **error)
{
    static const struct otlp_visitor visitor = { on_resource, on_scope, on_log, on_span,
                                                 on_unreadable };
    struct otlp_record record;
    otlp_record_init(&record, reading);
    const bool done = otlp_decode(request, signal, &visitor, &record, error);
    otlp_record_clear(&record);
    return done;
}

static bool read_logs(struct reading *reading, struct bytes item, GError **error)
{
    return read_request(reading, item, OTLP_LOGS, error);
}

static bool read_traces(struct reading *reading, struct bytes item, GError **error)
{
    return read_request(reading, item, OTLP_TRACES, error);
}

/* A protobuf request starts with the tag 0x0A, which is a line feed. JSON that starts with a blank
 * line goes on with more space and brackets, and then with a key or nothing. */
static bool starts_like_protobuf(struct bytes start)
{
    if (!text_starts(start, "\n"))
        return false;
    start.size = MIN(start.size, FORMAT_START_BYTES);
    return !sample_matches(start, "\\A[ \\t\\r\\n\\[{}]*(\\z|\"[a-zA-Z]*(\\z|\"))");
}

static enum framing choose_framing(struct bytes start, const char *variant G_GNUC_UNUSED)
{
    return starts_like_protobuf(start) ? FRAMING_WHOLE : FRAMING_JSON;
}

static bool read_any(struct reading *reading, struct bytes item, GError **error)
{
    if (starts_like_protobuf(item))
        return read_request(reading, item, otlp_guess_signal(item), error);

    g_autoptr(GString) logs = g_string_new(NULL);
    g_autoptr(GString) traces = g_string_new(NULL);
    struct otlp_requests requests = { .logs = logs, .traces = traces };
    if (!otlp_json_to_protobuf(item, &requests, error))
        return false;
    if (requests.foreign) {
        if (!node_exists(node_member((struct node){ item }, "resourceMetrics")))
            return fail(error, ERROR_INPUT, "not OTLP/JSON: no resourceLogs or resourceSpans");
        reading_skip(reading);
    }
    return read_logs(reading, bytes_of(logs), error) &&
           read_traces(reading, bytes_of(traces), error);
}

/* The protobuf formats need it too: else a request whose first record is no event is taken to be in
 * the wrong format, and refused. */
static bool recognises_protobuf(struct bytes sample)
{
    return starts_like_protobuf(sample) && sample_has(sample, "service.name");
}

static bool recognises(struct bytes sample)
{
    return starts_like_protobuf(sample) ? recognises_protobuf(sample)
                                        : sample_matches(sample, "\"resource(Logs|Spans)\"\\s*:");
}

SOURCE_FORMAT(otlp) = {
    .name = "otlp",
    .summary = "OpenTelemetry logs and traces, Claude Code's and Codex's included",
    .framing = FRAMING_JSON,
    .choose_framing = choose_framing,
    .recognises = recognises,
    .read = read_any,
};

SOURCE_FORMAT(otlp_logs_proto) = {
    .name = "otlp-logs-proto",
    .summary = "One OTLP request for logs, as protobuf",
    .framing = FRAMING_WHOLE,
    .recognises = recognises_protobuf,
    .read = read_logs,
};

SOURCE_FORMAT(otlp_traces_proto) = {
    .name = "otlp-traces-proto",
    .summary = "One OTLP request for traces, as protobuf",
    .framing = FRAMING_WHOLE,
    .recognises = recognises_protobuf,
    .read = read_traces,
};
