/* OPA's decision logs, from its console or an upload. The two spell one decision differently, so
 * nothing here may depend on spelling: a digest of `input` would keep them from being duplicates.
 */
#include "collector/sources/format.h"
#include "collector/sources/meaning.h"

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "\"decision_id\"") ||
           sample_has(sample, "openpolicyagent.org/decision_logs");
}

/* A rule such as `deny` holds what speaks against a request. */
static bool names_objections(struct bytes path)
{
    while (text_find(path, "/"))
        text_take_until(&path, "/");
    return text_starts(path, "deny") || text_is(path, "denied") || text_starts(path, "violation");
}

static enum decision by_objections(struct node objections)
{
    const bool none =
        !node_exists(objections) || node_is(objections, "false") ||
        bytes_equal(objections.json, text_of("{}")) ||
        (node_type(objections) == NODE_ARRAY && !node_next(objections, (struct node){ 0 }).json.at);
    return none ? DECISION_ALLOW : DECISION_DENY;
}

/* An undefined rule permits nothing. A result that is data rather than a verdict decides nothing.
 */
static enum decision by_permission(struct node result)
{
    if (!node_exists(result) || node_is(result, "false"))
        return DECISION_DENY;
    if (node_is(result, "true"))
        return DECISION_ALLOW;
    static const char *const verdicts[] = { "allow", "allowed", "response.allowed" };
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        const struct node verdict = node_get(result, verdicts[i]);
        if (node_type(verdict) == NODE_WORD)
            return by_permission(verdict);
    }
    const struct node objections = node_member(result, "deny");
    return node_exists(objections) ? by_objections(objections) : DECISION_UNKNOWN;
}

/* The one input with a fixed shape: that of Envoy's external authorisation. */
static void describe_envoy_request(struct reading *reading, struct node http)
{
    const struct bytes method = reading_text(reading, http, "method");
    const struct bytes host = reading_text(reading, http, "host");
    if (method.size == 0 || host.size == 0)
        return;
    const struct bytes scheme = text_or(reading_text(reading, http, "scheme"), text_of("http"));
    reading_set(reading, FIELD_OPERATION, method);
    reading_set_number(reading, FIELD_EFFECT, effect_of_http_method(method));
    reading_set(reading, FIELD_RESOURCE,
                READING_JOIN(reading, "", scheme, text_of("://"), host,
                             reading_text(reading, http, "path")));
    reading_set_node(reading, FIELD_REQUEST, node_get(http, "headers.x-request-id"));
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

static bool read_decision(struct reading *reading, struct bytes item, GError **error)
{
    struct node record = { 0 };
    if (text_opens_object(item) && !node_parse_object(item, &record, error))
        return false;
    const struct bytes id = reading_text(reading, record, "decision_id");
    const struct node time = node_member(record, "timestamp");
    const struct node type = node_member(record, "type");
    if (node_exists(type)
            ? !node_is(type, "openpolicyagent.org/decision_logs")
            : id.size == 0 || (!node_exists(time) && node_exists(node_member(record, "msg")))) {
        reading_skip(reading);
        return true;
    }
    const struct bytes path = reading_text(reading, record, "path");
    reading_begin(reading, KIND_ACTION, COMPONENT_ENGINE);
    reading_set_node(reading, FIELD_TIME, time);
    reading_set(reading, FIELD_ID, id);
    reading_set(reading, FIELD_OPERATION, path);
    reading_set(reading, FIELD_RULE, path);
    reading_set_node(reading, FIELD_TRACE_ID, node_member(record, "trace_id"));
    reading_set_node(reading, FIELD_SPAN_ID, node_member(record, "span_id"));
    describe_envoy_request(reading, node_get(record, "input.attributes.request.http"));

    /* An error gets no outcome, which would say that the request was carried out. Its code
     * is not kept: an upload has it as a member, and the console only within a message. */
    const struct node result = node_member(record, "result");
    if (node_exists(node_member(record, "error")))
        reading_set_attr(reading, "error", text_of("evaluation"));
    else if (!hides_result(record))
        reading_set_number(reading, FIELD_DECISION,
                           names_objections(path) ? by_objections(result) : by_permission(result));
    reading_emit_json(reading, record);
    return true;
}

SOURCE_FORMAT(opa) = {
    .name = "opa",
    .summary = "OPA's decision logs, from its console or an upload",
    .recognises = recognises,
    .read = read_decision,
};
