/* AWS CloudTrail: files of {"Records": [...]}, EventBridge's envelopes, or a record a line. */
#include "collector/sources/format.h"
#include "collector/sources/meaning.h"

enum {
    RESOURCES_MAX =
        1024 /* events from one record; each costs a mapping its passes over the record */
};

/* What the events of one record share. */
struct call {
    struct node record;
    struct bytes time, id, request, principal, actor, role, account, region;
    struct bytes operation, error, bytes_in, bytes_out;
    enum effect effect;
};

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "\"eventSource\"") && sample_has(sample, "\"eventName\"");
}

/* An action's name starts with a verb. */
static enum effect effect_of(struct bytes name, struct node read_only)
{
    static const char *const verbs[EFFECT_COUNT] = {
        [EFFECT_READ] = "Get List Describe Head Lookup Query Scan Search Select Receive Decrypt",
        [EFFECT_CREATE] = "Create Run Allocate Register Import Copy Publish Send Request",
        [EFFECT_UPDATE] = ("Update Modify Set Add Tag Untag Attach Detach Associate Disassociate "
                           "Enable Disable Authorize Revoke Change Replace Reset Stop Reboot"),
        [EFFECT_DELETE] = "Delete Terminate Remove Deregister Release Purge",
        [EFFECT_WRITE] = "Put Upload Write",
        [EFFECT_EXECUTE] = "Invoke Execute Start",
    };
    if (text_starts(name, "Batch"))
        text_take_until(&name, "Batch");
    size_t size = MIN(name.size, 1);
    while (size < name.size && g_ascii_islower(name.at[size]))
        size++;
    enum effect effect = EFFECT_UNKNOWN;
    for (enum effect candidate = EFFECT_READ; candidate < EFFECT_COUNT; candidate++)
        for (struct bytes rest = text_of(verbs[candidate]); rest.size > 0;)
            if (bytes_equal(text_take_until(&rest, " "), (struct bytes){ name.at, size }))
                effect = candidate;
    if (text_starts(name, "Schedule") && text_find(name, "Deletion"))
        return EFFECT_DELETE;
    if (node_is(read_only, "true") && effect != EFFECT_EXECUTE)
        return EFFECT_READ;
    return !effect && node_is(read_only, "false") ? EFFECT_WRITE : effect;
}

static bool is_denial(struct bytes code)
{
    return text_find(code, "AccessDenied") || text_find(code, "Unauthorized") ||
           text_find(code, "NotAuthorized") || text_find(code, "Forbidden") ||
           text_is(code, "AuthorizationError");
}

/* A role's session names nobody, unless it has a source identity. */
static struct bytes principal_of(struct reading *reading, struct node identity)
{
    const struct node type = node_member(identity, "type");
    if (node_is(type, "IAMUser") || node_is(type, "Root"))
        return reading_text(reading, identity, "arn");
    return text_or(reading_text(reading, identity, "sessionContext.sourceIdentity"),
                   reading_text(reading, identity, "onBehalfOf.userId"));
}

/* A failed sign-in has no error code. */
static struct bytes error_of(struct reading *reading, struct node record)
{
    const bool refused = node_is(node_get(record, "responseElements.ConsoleLogin"), "Failure");
    return text_or(reading_text(reading, record, "errorCode"), text_of(refused ? "Failure" : NULL));
}

static struct call describe_call(struct reading *reading, struct node record, struct bytes name)
{
    const struct node identity = node_member(record, "userIdentity");
    const struct node extra = node_member(record, "additionalEventData");
    struct bytes service = reading_text(reading, record, "eventSource");
    return (struct call){
        .record = record,
        .time = reading_text(reading, record, "eventTime"),
        .id = reading_text(reading, record, "eventID"),
        .request = reading_text(reading, record, "requestID"),
        .principal = principal_of(reading, identity),
        .actor = text_or(reading_text(reading, identity, "arn"),
                         text_or(reading_text(reading, identity, "invokedBy"),
                                 reading_text(reading, identity, "principalId"))),
        .role = reading_text(reading, identity, "sessionContext.sessionIssuer.arn"),
        .account = reading_text(reading, record, "recipientAccountId"),
        .region = reading_text(reading, record, "awsRegion"),
        .operation = READING_JOIN(reading, ":", text_take_until(&service, ".amazonaws.com"), name),
        .error = error_of(reading, record),
        .bytes_in = reading_text(reading, extra, "bytesTransferredOut"),
        .bytes_out = reading_text(reading, extra, "bytesTransferredIn"),
        .effect = effect_of(name, node_member(record, "readOnly")),
    };
}

static void emit_call(struct reading *reading, const struct call *call, struct bytes resource)
{
    reading_begin(reading, KIND_ACTION, COMPONENT_ENGINE);
    reading_set(reading, FIELD_TIME, call->time);
    if (call->time.size == 0) {
        reading_set_undated(reading);
        reading_set_attr(reading, "undated", text_of("true"));
    }
    reading_set(reading, FIELD_ID, call->id);
    reading_set(reading, FIELD_REQUEST, text_or(call->request, call->id));
    reading_set(reading, FIELD_PRINCIPAL, call->principal);
    reading_set(reading, FIELD_ACTOR, call->actor);
    reading_set(reading, FIELD_OPERATION, call->operation);
    reading_set_number(reading, FIELD_EFFECT, call->effect);
    reading_set(reading, FIELD_RESOURCE, resource);
    reading_set(reading, FIELD_BYTES_IN, call->bytes_in);
    reading_set(reading, FIELD_BYTES_OUT, call->bytes_out);
    reading_set_attr(reading, "role", call->role);
    reading_set_attr(reading, "account", call->account);
    reading_set_attr(reading, "region", call->region);
    reading_set_attr(reading, "error", call->error);
    if (is_denial(call->error)) {
        reading_set_number(reading, FIELD_DECISION, DECISION_DENY);
        reading_set_number(reading, FIELD_REASON, REASON_NOT_GRANTED);
    } else if (call->error.size > 0) {
        reading_set_number(reading, FIELD_OUTCOME, OUTCOME_FAILURE);
    } else {
        reading_set_number(reading, FIELD_DECISION, DECISION_ALLOW);
        reading_set_number(reading, FIELD_OUTCOME, OUTCOME_SUCCESS);
    }
    reading_emit_json(reading, call->record);
}

/* Any parameter can be a secret, so only those known to name a resource are read. */
static struct bytes resource_in(struct reading *reading, struct node parameters)
{
    static const char *const names[] = {
        "resourceArn", "resourceArns[0]", "secretId", "tableName", "functionName",
        "queueUrl",    "topicArn",        "keyId",    "roleArn",   "dBInstanceIdentifier",
    };
    const struct bytes bucket = reading_text(reading, parameters, "bucketName");
    if (bucket.size > 0)
        return READING_JOIN(reading, "/",
                            READING_JOIN(reading, "", text_of("arn:aws:s3:::"), bucket),
                            reading_text(reading, parameters, "key"));
    struct bytes found = text_of("");
    for (size_t i = 0; i < G_N_ELEMENTS(names) && found.size == 0; i++)
        found = reading_text(reading, parameters, names[i]);
    return found;
}

/* An object's bucket is listed beside it, but is not touched itself. */
static void emit_per_resource(struct reading *reading, struct call *call)
{
    const struct node resources = node_member(call->record, "resources");
    bool has_object = false;
    FOR_EACH_NODE(resource, resources)
        has_object |= node_is(node_member(resource, "type"), "AWS::S3::Object") &&
                      node_exists(node_member(resource, "ARN"));
    /* A copy lists its source too, and only reads that. */
    const enum effect effect = call->effect;
    const struct node parameters = node_member(call->record, "requestParameters");
    const bool copies = node_exists(node_member(parameters, "x-amz-copy-source"));
    const struct bytes target = resource_in(reading, parameters);
    size_t count = 0;
    FOR_EACH_NODE(resource, resources) {
        const struct bytes arn = reading_text(reading, resource, "ARN");
        if (arn.size == 0 ||
            (has_object && node_is(node_member(resource, "type"), "AWS::S3::Bucket")))
            continue;
        if (++count > RESOURCES_MAX)
            break;
        call->effect = copies && text_starts(arn, "arn:aws:") && !bytes_equal(arn, target)
                           ? EFFECT_READ
                           : effect;
        emit_call(reading, call, arn);
        call->bytes_in = call->bytes_out = text_of(""); /* they count once */
    }
    if (count == 0)
        emit_call(reading, call, target);
    else if (count > RESOURCES_MAX)
        reading_refuse(reading, "a record names over 1024 resources; the rest were not read");
}

static void read_record(struct reading *reading, struct node outer)
{
    const struct node detail = node_member(outer, "detail");
    const struct node record = node_exists(detail) ? detail : outer;
    const struct bytes name = reading_text(reading, record, "eventName");
    if (name.size == 0 || node_is(node_member(record, "eventType"), "AwsCloudTrailInsight")) {
        reading_skip(reading);
        return;
    }
    struct call call = describe_call(reading, record, name);
    if (node_exists(detail)) {
        call.time = text_or(call.time, reading_text(reading, outer, "time"));
        call.id = text_or(call.id, reading_text(reading, outer, "id"));
    }
    emit_per_resource(reading, &call);
}

static bool read_item(struct reading *reading, struct bytes item, GError **error)
{
    return reading_each_record(reading, item, "Records", read_record, error);
}

SOURCE_FORMAT(cloudtrail) = {
    .name = "cloudtrail",
    .summary = "AWS CloudTrail records, from S3 or EventBridge",
    .recognises = recognises,
    .read = read_item,
};
