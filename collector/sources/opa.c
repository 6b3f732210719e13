/* The opa format: OPA's decision logs, from its console or an upload. The two serialise the same
 * decision differently, so nothing here may depend on the exact bytes: a digest of `input` would
 * keep the store from recognising them as duplicates. */
#include "collector/sources/prefix.h"
#include "collector/sources/proxies/access_log.h"
#include "collector/sources/source_format.h"
#include "collector/sources/trace_context.h"

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "\"decision_id\"") ||
           sample_has(sample, "openpolicyagent.org/decision_logs");
}

/* Whether the rule lists reasons to deny a request, as `deny` and `violation` do. */
static bool is_deny_rule(struct bytes path)
{
    const struct bytes rule = text_after_last(path, "/");
    return text_starts(rule, "deny") || text_is(rule, "denied") || text_starts(rule, "violation");
}

static bool is_empty_object(struct node node)
{
    return node_type(node) == NODE_OBJECT && text_has_only(node.json, "{} \t\r\n");
}

static enum decision decision_of_deny_rule(struct node violations)
{
    const bool none =
        !node_exists(violations) || node_is(violations, "false") || is_empty_object(violations) ||
        (node_type(violations) == NODE_ARRAY && !node_next(violations, (struct node){ 0 }).json.at);
    return none ? DECISION_ALLOW : DECISION_DENY;
}

/* An undefined rule permits nothing. A result that is data rather than a verdict decides nothing.
 */
static enum decision decision_of_allow_rule(struct node result)
{
    if (!node_exists(result) || node_is(result, "false"))
        return DECISION_DENY;
    if (node_is(result, "true"))
        return DECISION_ALLOW;
    static const char *const verdicts[] = { "allow", "allowed", "response.allowed" };
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        const struct node verdict = node_get(result, verdicts[i]);
        if (node_type(verdict) == NODE_LITERAL)
            return decision_of_allow_rule(verdict);
    }
    static const char *const lists[] = { "deny", "denied", "violation", "violations" };
    enum decision decision = DECISION_UNKNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(lists) && decision != DECISION_DENY; i++) {
        const struct node violations = node_member(result, lists[i]);
        if (node_exists(violations))
            decision = decision_of_deny_rule(violations);
    }
    return decision;
}

/* A decision has a `path`, or else a `query`. Only a query that just names a rule is kept, since
 * any other may hold data. */
static struct bytes rule_of(struct emitter *emitter, struct node record)
{
    static struct prefix reference = { "data\\.([\\w.]++)\\z", NULL };
    struct bytes query = emitter_text(emitter, record, "query");
    struct bytes rule = text_of(NULL);
    if (prefix_take(&reference, &query, &rule, 1))
        rule =
            text_of(g_strdelimit(arena_copy(emitter_arena(emitter), rule.at, rule.size), ".", '/'));
    return text_or(emitter_text(emitter, record, "path"), rule);
}

/* The header of the request that Envoy asks about, else of the request to OPA itself. */
static struct bytes traceparent_of(struct emitter *emitter, struct node record)
{
    const struct node headers = node_get(record, "request_context.http.headers");
    return text_or(
        emitter_text(emitter, record, "input.attributes.request.http.headers.traceparent"),
        text_or(emitter_text(emitter, headers, "traceparent[0]"),
                emitter_text(emitter, headers, "Traceparent[0]")));
}

/* The one input with a fixed shape: that of Envoy's external authorisation. */
static void describe_envoy_request(struct emitter *emitter, struct node http)
{
    const struct bytes method = emitter_text(emitter, http, "method");
    const struct bytes host = emitter_text(emitter, http, "host");
    if (method.size == 0 || host.size == 0)
        return;
    emitter_set_method(emitter, method);
    emitter_set(emitter, FIELD_RESOURCE,
                http_url(emitter, emitter_text(emitter, http, "scheme"), host,
                         emitter_text(emitter, http, "path")));
    emitter_set_node(emitter, FIELD_REQUEST, node_get(http, "headers.x-request-id"));
}

/* A result that was masked out of the log looks undefined, but may have been anything. */
static bool hides_result(struct node record)
{
    static const char *const lists[] = { "erased", "masked" };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const struct node paths = node_member(record, lists[i]);
        FOR_EACH_NODE(path, paths)
            if (node_is(path, "/result"))
                return true;
    }
    return false;
}

static bool is_decision(struct node record)
{
    const struct node type = node_member(record, "type");
    if (node_exists(type))
        return node_is(type, "openpolicyagent.org/decision_logs");
    return node_exists(node_member(record, "decision_id")) &&
           (node_exists(node_member(record, "timestamp")) ||
            !node_exists(node_member(record, "msg")));
}

static bool read_decision(struct emitter *emitter, struct bytes item, GError **error)
{
    struct node record;
    if (!text_opens_object(item))
        return fail(error, ERROR_INPUT, "not a JSON object, as OPA logs with --log-format json");
    if (!node_parse_object(item, &record, error))
        return false;
    if (!is_decision(record)) {
        if (!is_program_message(record))
            return fail(error, ERROR_INPUT, "an OPA decision needs \"decision_id\"");
        emitter_skip(emitter);
        return true;
    }
    const struct bytes path = rule_of(emitter, record);
    emitter_begin(emitter, KIND_ACTION, COMPONENT_ENGINE);
    emitter_set_node(emitter, FIELD_TIME, node_member(record, "timestamp"));
    emitter_set_node(emitter, FIELD_ID, node_member(record, "decision_id"));
    emitter_set(emitter, FIELD_OPERATION, path);
    emitter_set(emitter, FIELD_RULE, path);
    emitter_set_trace(emitter, (struct trace_context){ traceparent_of(emitter, record),
                                                       emitter_text(emitter, record, "trace_id"),
                                                       emitter_text(emitter, record, "span_id") });
    describe_envoy_request(emitter, node_get(record, "input.attributes.request.http"));

    /* An error gets no outcome, which would say that the request was carried out. Its code
     * is not kept: an upload has it as a member, and the console only within a message. */
    const struct node result = node_member(record, "result");
    if (node_exists(node_member(record, "error")))
        emitter_set_attr(emitter, "error", text_of("evaluation"));
    else if (!hides_result(record))
        emitter_set_number(emitter, FIELD_DECISION,
                           is_deny_rule(path) ? decision_of_deny_rule(result)
                                              : decision_of_allow_rule(result));
    emitter_emit_json(emitter, record);
    return true;
}

const struct source_format opa_format = {
    .name = "opa",
    .summary = "OPA's decision logs, from its console or an upload",
    .recognises = recognises,
    .read = read_decision,
};
