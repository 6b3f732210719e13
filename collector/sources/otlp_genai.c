/* OpenTelemetry's GenAI and MCP conventions. They carry no policy decision. */
#include "collector/sources/otlp_record.h"
#include "collector/sources/text.h"

enum {
    SPAN_KIND_SERVER = 2,
    SPAN_STATUS_ERROR = 2,
};

/* By mcp.method.name or gen_ai.operation.name. Handshakes, listings and inference are no actions.
 */
static const struct call {
    const char *name;
    enum effect effect;
} calls[] = {
    { "execute_tool", EFFECT_UNKNOWN }, { "tools/call", EFFECT_UNKNOWN },
    { "retrieval", EFFECT_READ },       { "resources/read", EFFECT_READ },
    { "prompts/get", EFFECT_READ },     { "resources/subscribe", EFFECT_READ },
};

static const struct call *find_call(struct bytes name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (text_is(name, calls[i].name))
            return &calls[i];
    return NULL;
}

static enum outcome outcome_of(const struct otlp_record *record)
{
    const Otlp__Span *span = record->span;
    const struct bytes error_type = otlp_text(record, "error.type");
    if (text_find(error_type, "timeout") || text_find(error_type, "Timeout"))
        return OUTCOME_TIMEOUT;
    if (error_type.size > 0 || (span && span->status && span->status->code == SPAN_STATUS_ERROR))
        return OUTCOME_FAILURE;
    return span ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
}

/* Both ends of a call are named after the client's span, which is the parent of the server's. */
static struct bytes calling_span(const struct otlp_record *record)
{
    const Otlp__Span *span = record->span;
    const struct bytes own = otlp_id_text(record, span->span_id, SPAN_ID_BYTES);
    if (span->kind != SPAN_KIND_SERVER)
        return own;
    return text_or(otlp_id_text(record, span->parent_span_id, SPAN_ID_BYTES), own);
}

bool otlp_begin_genai_call(const struct otlp_record *record)
{
    const struct call *call =
        find_call(OTLP_FIRST(record, "mcp.method.name", "gen_ai.operation.name"));
    if (!call)
        return false;

    struct reading *reading = record->reading;
    reading_begin(reading, KIND_ACTION, COMPONENT_HARNESS);
    reading_set(reading, FIELD_OPERATION,
                text_or(otlp_text(record, "gen_ai.tool.name"), text_of(call->name)));
    reading_set_number(reading, FIELD_EFFECT, call->effect);
    reading_set_number(reading, FIELD_OUTCOME, outcome_of(record));
    OTLP_SET(record, FIELD_RESOURCE, "mcp.resource.uri", "gen_ai.data_source.id",
             "gen_ai.prompt.name");
    OTLP_SET(record, FIELD_ACTOR, "gen_ai.agent.name", "gen_ai.agent.id");
    OTLP_SET(record, FIELD_PRINCIPAL, "enduser.id", "user.id", "user.name");
    if (record->span)
        reading_set(reading, FIELD_REQUEST, calling_span(record));
    OTLP_SET(record, FIELD_REQUEST, "gen_ai.tool.call.id");
    OTLP_SET(record, FIELD_ID, "gen_ai.tool.call.id");
    return true;
}
