/* The k8s format: Kubernetes audit events, one per line in a file, or an EventList from a
 * webhook. */
#include "collector/sources/gke.h"
#include "collector/sources/http_fields.h"
#include "collector/sources/source_format.h"

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "\"auditID\"") || sample_has(sample, "\"audit.k8s.io/") ||
           sample_has(sample, "\"io.k8s.");
}

enum dry_run {
    DRY_RUN_NO,
    DRY_RUN_YES,
    DRY_RUN_REQUESTED, /* in a query that the server may have ignored */
};

static const char *const dry_run_names[] = { NULL, "true", "requested" };

/* What a request asks for. */
struct api_request {
    struct bytes verb, group, resource, subresource;
    struct bytes path, query;
    enum dry_run dry_run;
};

/* The API server takes the query apart as Go does, and refuses any value but All. */
static bool asks_for_dry_run(struct bytes query)
{
    while (query.size > 0)
        if (text_is(text_take_until(&query, "&"), "dryRun=All"))
            return true;
    return false;
}

static enum dry_run dry_run_if(bool said)
{
    return said ? DRY_RUN_YES : DRY_RUN_NO;
}

/* A deletion's options are in its body if it has one, and the query is then ignored. Only the
 * levels Request and RequestResponse show whether it had. */
static enum dry_run dry_run_of_deletion(struct node record, struct bytes query)
{
    const struct node body = node_member(record, "requestObject");
    const struct node level = node_member(record, "level");
    if (node_exists(body))
        return dry_run_if(node_is(node_get(body, "dryRun[0]"), "All"));
    if (!asks_for_dry_run(query))
        return DRY_RUN_NO;
    return node_is(level, "Request") || node_is(level, "RequestResponse") ? DRY_RUN_YES
                                                                          : DRY_RUN_REQUESTED;
}

/* Sessions (exec, attach, portforward) and proxied requests do not support dry runs. */
static enum dry_run dry_run_of(struct node record, const struct api_request *request)
{
    if (request->resource.size == 0 ||
        text_is_one_of(request->subresource, "exec attach portforward proxy"))
        return DRY_RUN_NO;
    if (text_is_one_of(request->verb, "delete deletecollection"))
        return dry_run_of_deletion(record, request->query);
    if (text_is(request->subresource, "eviction") &&
        node_is(node_get(record, "requestObject.deleteOptions.dryRun[0]"), "All"))
        return DRY_RUN_YES;
    return dry_run_if(text_is_one_of(request->verb, "create update patch") &&
                      asks_for_dry_run(request->query));
}

static struct api_request request_of(struct emitter *emitter, struct node record,
                                     struct node object)
{
    struct api_request request = {
        .verb = emitter_text(emitter, record, "verb"),
        .group = emitter_text(emitter, object, "apiGroup"),
        .resource = emitter_text(emitter, object, "resource"),
        .subresource = emitter_text(emitter, object, "subresource"),
        .query = emitter_text(emitter, record, "requestURI"),
    };
    request.path = text_take_until(&request.query, "?");
    request.dry_run = dry_run_of(record, &request);
    return request;
}

/* nodes/proxy reaches the kubelet's own API, which can also run commands. */
static enum effect effect_on_node(const struct api_request *request)
{
    struct bytes path = request->path;
    text_take_until(&path, "/nodes/");
    text_take_until(&path, "/proxy/");
    const struct bytes endpoint = text_take_until(&path, "/");
    if (text_is_one_of(endpoint, "exec run attach"))
        return EFFECT_EXECUTE;
    const bool only_reads =
        text_is(request->verb, "get") && !text_find(path, "..") && !text_find(path, "%") &&
        text_is_one_of(endpoint, "metrics stats logs containerLogs pods healthz configz");
    return only_reads ? EFFECT_UNKNOWN : EFFECT_CONNECT;
}

/* These are sent as `get` or `create`, but neither read nor create an object. */
static enum effect effect_of_session(const struct api_request *request)
{
    if (text_is_one_of(request->subresource, "exec attach"))
        return EFFECT_EXECUTE;
    if (text_is(request->resource, "nodes") && text_is(request->subresource, "proxy"))
        return effect_on_node(request);
    return text_is(request->subresource, "portforward") ? EFFECT_CONNECT : EFFECT_UNKNOWN;
}

/* An access review, such as `kubectl auth can-i`, only reads but is sent as a `create`. */
static bool is_review(const struct api_request *request)
{
    return text_is_one_of(request->group, "authorization.k8s.io authentication.k8s.io") &&
           text_find(request->resource, "reviews");
}

static enum effect effect_of(const struct api_request *request)
{
    const struct bytes verb = request->verb;
    const struct bytes subresource = request->subresource;
    if (effect_of_session(request))
        return effect_of_session(request);
    if (request->dry_run == DRY_RUN_REQUESTED)
        return EFFECT_UNKNOWN;
    if (request->dry_run == DRY_RUN_YES || is_review(request))
        return EFFECT_READ;
    if (text_is(verb, "list") || text_is(verb, "watch"))
        return EFFECT_READ;
    if (text_is(verb, "deletecollection") || text_is(subresource, "eviction"))
        return EFFECT_DELETE;
    if (text_is(verb, "create"))
        return EFFECT_CREATE;
    return text_is(verb, "update") ? EFFECT_UPDATE : effect_of_http_method(verb);
}

/* k8s://GROUP/namespaces/NAMESPACE/RESOURCE/NAME/SUBRESOURCE. A query may hold a command. */
static struct bytes resource_of(struct emitter *emitter, const struct api_request *request,
                                struct node object)
{
    const struct bytes resource = request->resource;
    if (resource.size == 0)
        return request->path;
    const struct bytes space =
        text_is(resource, "namespaces") ? text_of("") : emitter_text(emitter, object, "namespace");
    return EMITTER_JOIN(emitter, "/", text_of("k8s:/"), text_or(request->group, text_of("core")),
                        text_of(space.size ? "namespaces" : ""), space, resource,
                        emitter_text(emitter, object, "name"), request->subresource);
}

/* Admission comes after authorisation, and a webhook or a policy may choose its status. Through a
 * proxy, the status is another server's. */
static bool is_refused_at_admission(struct emitter *emitter, struct node record,
                                    struct bytes status)
{
    const struct bytes message = emitter_text(emitter, record, "responseStatus.message");
    return outcome_of_http_status(status) == OUTCOME_FAILURE &&
           !node_is(node_get(record, "objectRef.subresource"), "proxy") &&
           (text_is(status, "403") || text_find(message, " denied the request") ||
            text_find(message, " denied request"));
}

static void set_decision_and_outcome(struct emitter *emitter, struct node record, bool panicked)
{
    const struct node annotations = node_member(record, "annotations");
    const struct node decision = node_member(annotations, "authorization.k8s.io/decision");
    const struct bytes status = emitter_text(emitter, record, "responseStatus.code");
    emitter_set_attr(emitter, "status", status);
    emitter_set_node(emitter, FIELD_RULE, node_member(annotations, "authorization.k8s.io/reason"));
    if (node_is(decision, "forbid") || (!node_exists(decision) && text_is(status, "403"))) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
        emitter_set_number(emitter, FIELD_REASON, REASON_NOT_GRANTED);
    } else if (!node_exists(decision) && text_is(status, "401")) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
        emitter_set_number(emitter, FIELD_REASON, REASON_OTHER);
    } else if (is_refused_at_admission(emitter, record, status)) {
        emitter_set(emitter, FIELD_RULE, text_of("admission"));
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
        emitter_set_number(emitter, FIELD_REASON, REASON_OTHER);
        emitter_set_number(emitter, FIELD_OUTCOME, OUTCOME_FAILURE);
    } else {
        if (node_is(decision, "allow"))
            emitter_set_number(emitter, FIELD_DECISION, DECISION_ALLOW);
        emitter_set_number(emitter, FIELD_OUTCOME,
                           panicked ? OUTCOME_FAILURE : outcome_of_http_status(status));
    }
}

/* A session may never end, so it is logged at its start; its end gives an identical event, which
 * the store drops as a duplicate. A failed authentication has only the ResponseStarted stage. */
static bool is_logged(struct emitter *emitter, struct node record,
                      const struct api_request *request)
{
    const struct bytes stage = emitter_text(emitter, record, "stage");
    if (!text_is(stage, "ResponseStarted"))
        return !text_is(stage, "RequestReceived");
    return effect_of_session(request) ||
           text_is_one_of(emitter_text(emitter, record, "responseStatus.code"), "101 401 403");
}

/* auditID is not used as `request`: the client can choose it, and so could merge its own
 * actions. */
static void read_event(struct emitter *emitter, struct node record)
{
    const struct node object = node_member(record, "objectRef");
    const struct api_request request = request_of(emitter, record, object);
    if (!is_logged(emitter, record, &request)) {
        emitter_skip(emitter);
        return;
    }
    const struct bytes caller = emitter_text(emitter, record, "user.username");
    const struct bytes received = emitter_text(emitter, record, "requestReceivedTimestamp");
    emitter_begin(emitter, KIND_ACTION, COMPONENT_ENGINE);
    emitter_set(emitter, FIELD_TIME,
                received.size ? received
                              : text_or(emitter_text(emitter, record, "timestamp"),
                                        emitter_text(emitter, record, "stageTimestamp")));
    emitter_set_node(emitter, FIELD_ID, node_member(record, "auditID"));
    emitter_set(emitter, FIELD_ACTOR, caller);
    emitter_set(emitter, FIELD_PRINCIPAL,
                text_or(emitter_text(emitter, record, "impersonatedUser.username"), caller));
    emitter_set(emitter, FIELD_OPERATION, request.verb);
    emitter_set_number(emitter, FIELD_EFFECT, effect_of(&request));
    emitter_set_attr(emitter, "dry_run", text_of(dry_run_names[request.dry_run]));
    emitter_set(emitter, FIELD_RESOURCE, resource_of(emitter, &request, object));
    emitter_set_payload(emitter, node_member(record, "requestObject").json);
    set_decision_and_outcome(emitter, record, node_is(node_member(record, "stage"), "Panic"));
    emitter_emit_json(emitter, record);
}

static bool read_record(struct emitter *emitter, struct node record, GError **error)
{
    const bool is_event = node_exists(node_member(record, "verb"));
    const struct node event = is_event ? record : gke_audit_event(emitter, record);
    if (!node_exists(event))
        return fail(error, ERROR_INPUT, "a Kubernetes audit event needs \"verb\"");
    read_event(emitter, event);
    return true;
}

static bool read_item(struct emitter *emitter, struct bytes item, GError **error)
{
    return emitter_each_record(emitter, item, "items", read_record, error);
}

const struct source_format k8s_format = {
    .name = "k8s",
    .summary = "Kubernetes audit events, from a file, a webhook or GKE",
    .recognises = recognises,
    .read = read_item,
};
