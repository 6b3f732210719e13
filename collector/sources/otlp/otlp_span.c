/* Classifies a span, and reads its task, principal, actor and tool call. The conventions carry no
 * policy decision. Log records that follow the GenAI and MCP conventions are handled here too. */
#include "base/text.h"
#include "collector/sources/otlp/otlp_names.h"

enum {
    NAME_WORDS_MAX = 3
};

/* NAME, of a span that is called "OPERATION NAME". */
static struct bytes name_after(const struct otlp_record *record, const char *operation)
{
    struct bytes name = text_of(record->span ? record->span->name : NULL);
    if (!text_is(text_take_until(&name, " "), operation))
        return text_of(NULL);
    return text_is(name, "(merged)") || text_find(name, " ") ? text_of(NULL) : name;
}

/* ADK sets a span's attributes late, and after a failure not at all. */
static bool is_known_only_by_name(const struct otlp_record *record, const char *operation)
{
    return !record->marker && name_after(record, operation).size > 0;
}

/* OpenInference calls LangChain's agents and their steps alike CHAIN, or AGENT if the name has that
 * word. The metadata tells them apart. */
static enum kind langchain_kind(const struct otlp_record *record, enum kind marked)
{
    const struct node metadata = { otlp_text(record, "metadata") };
    const char *name = record->span->name;
    if (!node_exists(metadata) || !otlp_find(record, "openinference.span.kind"))
        return marked;
    if (strcmp(name, "LangGraph") == 0 || /* a graph that was given no name */
        (*name && node_is(node_member(metadata, "lc_agent_name"), name)))
        return KIND_SPAN_AGENT;
    const struct node step = node_member(metadata, "langgraph_node");
    if (node_exists(step))
        return node_is(step, name) ? KIND_SPAN : marked;
    return node_is(node_member(metadata, "ls_integration"), "langchain_create_agent")
               ? KIND_SPAN_AGENT
               : marked;
}

enum kind otlp_span_kind(const struct otlp_record *record)
{
    const enum kind marked = record->marker ? record->marker->kind : KIND_SPAN;
    if (marked == KIND_ACTION || marked == KIND_SPAN_MODEL)
        return marked;
    if (is_known_only_by_name(record, "execute_tool"))
        return KIND_ACTION;
    if (is_known_only_by_name(record, "invoke_agent"))
        return KIND_SPAN_AGENT;
    if (!record->marker && otlp_is_request(record))
        return KIND_SPAN_REQUEST;
    return langchain_kind(record, marked);
}

enum outcome otlp_error_outcome(const struct otlp_record *record)
{
    const Otlp__Span *span = record->span;
    const struct bytes type = otlp_text(record, "error.type");
    if (text_find(type, "timeout") || text_find(type, "Timeout") || text_is(type, "ETIMEDOUT"))
        return OUTCOME_TIMEOUT;
    if (type.size > 0 || (span && span->status && span->status->code == SPAN_STATUS_ERROR))
        return OUTCOME_FAILURE;
    return span ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
}

/* Strands ends the span well, but gives it no result, when the tool stops to ask a person. */
static bool was_interrupted(const struct otlp_record *record)
{
    return text_is(OTLP_FIRST(record, "gen_ai.provider.name", "gen_ai.system"), "strands-agents") &&
           otlp_find(record, "gen_ai.event.end_time") &&
           OTLP_FIRST(record, "gen_ai.tool.status", "tool.status").size == 0 &&
           otlp_find(record, "gen_ai.tool.name");
}

static enum outcome call_outcome(const struct otlp_record *record)
{
    const enum outcome outcome = otlp_stated_outcome(record, otlp_error_outcome(record));
    const bool is_unproven =
        is_known_only_by_name(record, "execute_tool") || was_interrupted(record);
    return outcome == OUTCOME_SUCCESS && is_unproven ? OUTCOME_UNKNOWN : outcome;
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

/* Applications also name spans after the user's prompt, which is content. */
static bool is_sentence(struct bytes name)
{
    for (unsigned words = 0; words < NAME_WORDS_MAX; words++)
        text_take_until(&name, " ");
    return name.size > 0;
}

static struct bytes marked_name(const struct otlp_record *record)
{
    const char *path = record->marker ? record->marker->name_at : NULL;
    const struct bytes name = path ? otlp_look_up(record, path) : text_of(NULL);
    return g_strcmp0(path, SPAN_NAME) == 0 && is_sentence(name) ? text_of(NULL) : name;
}

static struct bytes tool_name(const struct otlp_record *record)
{
    const struct bytes name = text_or(otlp_term_text(record, TERM_TOOL), marked_name(record));
    /* OpenLLMetry names the span after the tool's class. */
    if (name.size > 0 || otlp_find(record, "traceloop.span.kind"))
        return name;
    return text_or(name_after(record, "execute_tool"),
                   text_of(record->marker ? record->marker->operation : NULL));
}

void otlp_describe_call(struct otlp_record *record)
{
    struct emitter *emitter = record->emitter;
    record->tool = tool_name(record);
    emitter_set(emitter, FIELD_OPERATION, record->tool);
    emitter_set_number(emitter, FIELD_EFFECT, record->marker ? record->marker->effect : 0);
    emitter_set_number(emitter, FIELD_OUTCOME, call_outcome(record));
    emitter_set(emitter, FIELD_RESOURCE, otlp_term_text(record, TERM_RESOURCE));
    /* It is the task only on a root span, and must not be lost on others. */
    emitter_set_attr(emitter, "mcp_session_id", otlp_text(record, "mcp.session.id"));
    struct bytes call_id = otlp_term_text(record, TERM_CALL_ID);
    if (text_is(call_id, "<not specified>")) /* ADK */
        call_id.size = 0;
    if (record->span) {
        emitter_set(emitter, FIELD_REQUEST, call_id.size > 0 ? call_id : calling_span(record));
        if (strcmp(record->scope_name, "gemini-cli") == 0)
            otlp_amend_gemini_span(record);
    } else {
        emitter_set(emitter, FIELD_REQUEST, call_id);
        emitter_set(emitter, FIELD_ID, call_id);
    }
}

void otlp_describe_agent(const struct otlp_record *record)
{
    const Otlp__SpanStatus *status = record->span->status;
    emitter_set_number(record->emitter, FIELD_OUTCOME,
                       status && status->code == SPAN_STATUS_ERROR ? OUTCOME_FAILURE
                                                                   : OUTCOME_SUCCESS);
    if (is_known_only_by_name(record, "invoke_agent"))
        emitter_set(record->emitter, FIELD_ACTOR, name_after(record, "invoke_agent"));
    /* A span's name is the last resort. */
    const char *name_at = record->marker ? record->marker->name_at : NULL;
    if (g_strcmp0(name_at, SPAN_NAME) != 0 || otlp_term_text(record, TERM_ACTOR).size == 0)
        emitter_set(record->emitter, FIELD_ACTOR, marked_name(record));
}

void otlp_set_conversation(const struct otlp_record *record)
{
    /* A session id is only a fallback for the task, and must not override the task that a
     * credential leads to. */
    if (!otlp_find(record, OWN_PREFIX "credential"))
        emitter_set(record->emitter, FIELD_TASK, otlp_term_text(record, TERM_CONVERSATION));
}

void otlp_set_names(const struct otlp_record *record)
{
    struct emitter *emitter = record->emitter;
    otlp_set_conversation(record);
    emitter_set(emitter, FIELD_ACTOR, otlp_term_text(record, TERM_ACTOR));
    emitter_set(emitter, FIELD_TENANT, otlp_term_text(record, TERM_TENANT));
    if (g_str_has_prefix(record->scope_name, "com.anthropic.claude_code"))
        otlp_set_account(record);
    else
        emitter_set(emitter, FIELD_PRINCIPAL, otlp_term_text(record, TERM_PRINCIPAL));
}
