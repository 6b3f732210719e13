/* Kubernetes audit events: a line each in a file, or an EventList from a webhook. */
#include "collector/sources/format.h"
#include "collector/sources/meaning.h"

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "\"auditID\"") || sample_has(sample, "\"audit.k8s.io/");
}

/* These are sent as `get` or `create`, but neither read nor create an object. */
static enum effect effect_of_session(struct bytes subresource)
{
    if (text_is(subresource, "exec") || text_is(subresource, "attach"))
        return EFFECT_EXECUTE;
    return text_is(subresource, "portforward") ? EFFECT_CONNECT : EFFECT_UNKNOWN;
}

static enum effect effect_of(struct bytes verb, struct bytes subresource)
{
    if (effect_of_session(subresource))
        return effect_of_session(subresource);
    if (text_is(verb, "list") || text_is(verb, "watch"))
        return EFFECT_READ;
    if (text_is(verb, "deletecollection") || text_is(subresource, "eviction"))
        return EFFECT_DELETE;
    if (text_is(verb, "create"))
        return EFFECT_CREATE;
    return text_is(verb, "update") ? EFFECT_UPDATE : effect_of_http_method(verb);
}

/* k8s://GROUP/namespaces/NAMESPACE/RESOURCE/NAME/SUBRESOURCE. A query may hold a command. */
static struct bytes resource_of(struct reading *reading, struct node record, struct node object)
{
    const struct bytes resource = reading_text(reading, object, "resource");
    if (resource.size == 0) {
        struct bytes uri = reading_text(reading, record, "requestURI");
        return text_take_until(&uri, "?");
    }
    const struct bytes space =
        text_is(resource, "namespaces") ? text_of("") : reading_text(reading, object, "namespace");
    return READING_JOIN(reading, "/", text_of("k8s:/"),
                        text_or(reading_text(reading, object, "apiGroup"), text_of("core")),
                        text_of(space.size ? "namespaces" : ""), space, resource,
                        reading_text(reading, object, "name"),
                        reading_text(reading, object, "subresource"));
}

static void set_verdict(struct reading *reading, struct node record, bool panicked)
{
    const struct node notes = node_member(record, "annotations");
    const struct node decision = node_member(notes, "authorization.k8s.io/decision");
    const struct bytes status = reading_text(reading, record, "responseStatus.code");
    reading_set_attr(reading, "status", status);
    reading_set_node(reading, FIELD_RULE, node_member(notes, "authorization.k8s.io/reason"));
    if (node_is(decision, "forbid") || (!node_exists(decision) && text_is(status, "403"))) {
        reading_set_number(reading, FIELD_DECISION, DECISION_DENY);
        reading_set_number(reading, FIELD_REASON, REASON_NOT_GRANTED);
    } else if (!node_exists(decision) && text_is(status, "401")) {
        reading_set_number(reading, FIELD_DECISION, DECISION_DENY);
        reading_set_number(reading, FIELD_REASON, REASON_OTHER);
    } else {
        if (node_is(decision, "allow"))
            reading_set_number(reading, FIELD_DECISION, DECISION_ALLOW);
        reading_set_number(reading, FIELD_OUTCOME,
                           panicked ? OUTCOME_FAILURE : outcome_of_http_status(status));
    }
}

/* A session may never end, so its start is logged, as the very event that its end repeats. The
 * client can choose auditID, which therefore is not `request`: it could merge its own actions. */
static void read_event(struct reading *reading, struct node record)
{
    const struct bytes stage = reading_text(reading, record, "stage");
    const struct bytes verb = reading_text(reading, record, "verb");
    const struct node object = node_member(record, "objectRef");
    const struct bytes subresource = reading_text(reading, object, "subresource");
    if (verb.size == 0 || text_is(stage, "RequestReceived") ||
        (text_is(stage, "ResponseStarted") && !effect_of_session(subresource))) {
        reading_skip(reading);
        return;
    }
    const struct bytes caller = reading_text(reading, record, "user.username");
    const struct bytes received = reading_text(reading, record, "requestReceivedTimestamp");
    reading_begin(reading, KIND_ACTION, COMPONENT_ENGINE);
    reading_set(reading, FIELD_TIME,
                received.size ? received
                              : text_or(reading_text(reading, record, "timestamp"),
                                        reading_text(reading, record, "stageTimestamp")));
    reading_set_node(reading, FIELD_ID, node_member(record, "auditID"));
    reading_set(reading, FIELD_ACTOR, caller);
    reading_set(reading, FIELD_PRINCIPAL,
                text_or(reading_text(reading, record, "impersonatedUser.username"), caller));
    reading_set(reading, FIELD_OPERATION, verb);
    reading_set_number(reading, FIELD_EFFECT, effect_of(verb, subresource));
    reading_set(reading, FIELD_RESOURCE, resource_of(reading, record, object));
    reading_set_payload(reading, node_member(record, "requestObject").json);
    set_verdict(reading, record, text_is(stage, "Panic"));
    reading_emit_json(reading, record);
}

static bool read_item(struct reading *reading, struct bytes item, GError **error)
{
    return reading_each_record(reading, item, "items", read_event, error);
}

SOURCE_FORMAT(k8s) = {
    .name = "k8s",
    .summary = "Kubernetes audit events, from a file or a webhook",
    .recognises = recognises,
    .read = read_item,
};
