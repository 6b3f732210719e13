/* The cloudtrail format: AWS CloudTrail files of {"Records": [...]}, or one record per line. */
#include "collector/sources/cloudtrail_resources.h"
#include "collector/sources/http_fields.h"
#include "collector/sources/source_format.h"

enum {
    RESOURCES_MAX = 1024 /* per record, since the mapping rescans the record for each */
};

/* What the events of one record share. */
struct api_call {
    struct node record;
    struct bytes time, id, request, principal, actor, role, account, region;
    struct bytes operation, error, bytes_in, bytes_out;
    enum effect effect;
    bool not_authenticated, is_dry_run;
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
    /* These run code, whatever their first word suggests. */
    if (text_is_one_of(name, "SendCommand RunTask RunJobFlow RunStatement SendAutomationSignal "
                             "ResumeSession SubmitJob"))
        return EFFECT_EXECUTE;
    text_skip(&name, "Admin");
    text_skip(&name, "Batch");
    size_t size = MIN(name.size, 1);
    while (size < name.size && g_ascii_islower(name.at[size]))
        size++;
    enum effect effect = EFFECT_UNKNOWN;
    for (enum effect candidate = EFFECT_READ; candidate < EFFECT_COUNT; candidate++)
        if (text_is_one_of((struct bytes){ name.at, size }, verbs[candidate]))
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
           text_is_one_of(code, "AuthorizationError AllAccessDisabled");
}

static bool is_bad_credential(struct bytes code)
{
    text_skip(&code, "Client.");
    return text_starts(code, "ExpiredToken") || text_starts(code, "InvalidIdentityToken") ||
           text_is_one_of(code, "AuthFailure InvalidAccessKeyId InvalidClientTokenId "
                                "InvalidSignatureException SignatureDoesNotMatch "
                                "UnrecognizedClientException");
}

/* A role session has no principal, unless it has a source identity. */
static struct bytes principal_of(struct emitter *emitter, struct node identity)
{
    const struct node type = node_member(identity, "type");
    if (node_is(type, "IAMUser") || node_is(type, "Root"))
        return emitter_text(emitter, identity, "arn");
    if (node_is(type, "SAMLUser") || node_is(type, "WebIdentityUser"))
        return emitter_text(emitter, identity, "userName");
    /* A federated user's principal is the user who issued the session. */
    const struct node issuer = node_get(identity, "sessionContext.sessionIssuer");
    const bool issued_by_user =
        text_is_one_of(emitter_text(emitter, issuer, "type"), "IAMUser Root");
    return text_or(text_or(emitter_text(emitter, identity, "sessionContext.sourceIdentity"),
                           emitter_text(emitter, identity, "onBehalfOf.userId")),
                   issued_by_user ? emitter_text(emitter, issuer, "arn") : text_of(NULL));
}

/* A failed sign-in has no error code, but has "Failure" under the event's name. */
static bool says_failure(struct emitter *emitter, struct node record, struct bytes name)
{
    const char *key = arena_copy(emitter_arena(emitter), name.at, name.size);
    return node_is(node_member(node_member(record, "responseElements"), key), "Failure") ||
           node_is(node_member(node_member(record, "serviceEventDetails"), key), "Failure");
}

/* Some services log a message and no code. The message may repeat a parameter, so it is not kept.
 */
static struct bytes error_of(struct emitter *emitter, struct node record, bool says_failure)
{
    const bool failed = says_failure || emitter_text(emitter, record, "errorMessage").size > 0;
    return text_or(emitter_text(emitter, record, "errorCode"), text_of(failed ? "Failure" : NULL));
}

static struct api_call describe_call(struct emitter *emitter, struct node record, struct bytes name)
{
    const struct node identity = node_member(record, "userIdentity");
    const struct node extra = node_member(record, "additionalEventData");
    const struct bytes service = emitter_text(emitter, record, "eventSource");
    struct bytes source = service;
    const bool failed = says_failure(emitter, record, name);
    const struct bytes error = error_of(emitter, record, failed);
    const bool is_dry_run =
        text_find(error, "DryRunOperation") ||
        (text_starts(service, "lambda.") &&
         node_is(node_get(record, "requestParameters.invocationType"), "DryRun"));
    const struct envelope_info *envelope = emitter_envelope(emitter);
    return (struct api_call){
        .record = record,
        .time = text_or(emitter_text(emitter, record, "eventTime"), envelope->time),
        .id = text_or(emitter_text(emitter, record, "eventID"), envelope->id),
        .request = emitter_text(emitter, record, "requestID"),
        .principal = principal_of(emitter, identity),
        .actor = text_or(emitter_text(emitter, identity, "arn"),
                         text_or(emitter_text(emitter, identity, "invokedBy"),
                                 emitter_text(emitter, identity, "principalId"))),
        .role = emitter_text(emitter, identity, "sessionContext.sessionIssuer.arn"),
        .account = emitter_text(emitter, record, "recipientAccountId"),
        .region = emitter_text(emitter, record, "awsRegion"),
        .operation = EMITTER_JOIN(emitter, ":", text_take_until(&source, ".amazonaws.com"), name),
        .error = error,
        .not_authenticated =
            (failed && text_starts(service, "signin.")) || is_bad_credential(error),
        .is_dry_run = is_dry_run,
        .bytes_in = emitter_text(emitter, extra, "bytesTransferredOut"),
        .bytes_out = emitter_text(emitter, extra, "bytesTransferredIn"),
        .effect = is_dry_run ? EFFECT_READ : effect_of(name, node_member(record, "readOnly")),
    };
}

static void set_result(struct emitter *emitter, const struct api_call *call)
{
    if (is_denial(call->error)) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
        emitter_set_number(emitter, FIELD_REASON, REASON_NOT_GRANTED);
    } else if (call->error.size > 0 && !text_find(call->error, "DryRunOperation")) {
        emitter_set_number(emitter, FIELD_DECISION,
                           call->not_authenticated ? DECISION_DENY : DECISION_UNKNOWN);
        emitter_set_number(emitter, FIELD_OUTCOME, OUTCOME_FAILURE);
    } else {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_ALLOW);
        emitter_set_number(emitter, FIELD_OUTCOME, OUTCOME_SUCCESS);
    }
}

static void emit_call(struct emitter *emitter, const struct api_call *call, struct bytes resource)
{
    emitter_begin(emitter, KIND_ACTION, COMPONENT_ENGINE);
    emitter_set(emitter, FIELD_TIME, call->time);
    if (call->time.size == 0) {
        emitter_set_undated(emitter);
        emitter_set_attr(emitter, UNDATED_ATTR, text_of("true"));
    }
    emitter_set(emitter, FIELD_ID, call->id);
    emitter_set(emitter, FIELD_REQUEST, text_or(call->request, call->id));
    emitter_set(emitter, FIELD_PRINCIPAL, call->principal);
    emitter_set(emitter, FIELD_ACTOR, call->actor);
    emitter_set(emitter, FIELD_OPERATION, call->operation);
    emitter_set_number(emitter, FIELD_EFFECT, call->effect);
    emitter_set(emitter, FIELD_RESOURCE, resource);
    emitter_set(emitter, FIELD_BYTES_IN, call->bytes_in);
    emitter_set(emitter, FIELD_BYTES_OUT, call->bytes_out);
    emitter_set_attr(emitter, "role", call->role);
    emitter_set_attr(emitter, "account", call->account);
    emitter_set_attr(emitter, "region", call->region);
    emitter_set_attr(emitter, "error", call->error);
    emitter_set_attr(emitter, "dry_run", text_of(call->is_dry_run ? "true" : NULL));
    set_result(emitter, call);
    emitter_emit_json(emitter, call->record);
}

/* An object's bucket is listed beside it, but is not accessed itself. */
static void list_resources(struct emitter *emitter, struct node record, GArray *arns)
{
    const struct node resources = node_member(record, "resources");
    bool has_object = false;
    FOR_EACH_NODE(resource, resources)
        has_object |= node_is(node_member(resource, "type"), "AWS::S3::Object") &&
                      node_exists(node_member(resource, "ARN"));
    FOR_EACH_NODE(resource, resources) {
        const struct bytes arn = emitter_text(emitter, resource, "ARN");
        if (arn.size > 0 && arns->len <= RESOURCES_MAX &&
            !(has_object && node_is(node_member(resource, "type"), "AWS::S3::Bucket")))
            g_array_append_val(arns, arn);
    }
}

/* BUCKET/KEY of the object that a copy makes; empty for any other call. */
static struct bytes copy_target(struct emitter *emitter, struct node record)
{
    const struct node parameters = node_member(record, "requestParameters");
    if (!node_exists(node_member(parameters, "x-amz-copy-source")))
        return text_of(NULL);
    return EMITTER_JOIN(emitter, "/", emitter_text(emitter, parameters, "bucketName"),
                        emitter_text(emitter, parameters, "key"));
}

static void emit_per_resource(struct emitter *emitter, struct api_call *call)
{
    g_autoptr(GArray) resources = g_array_new(FALSE, FALSE, sizeof(struct bytes));
    list_resources(emitter, call->record, resources);
    if (resources->len == 0)
        cloudtrail_find_resources(emitter, call->record, resources, RESOURCES_MAX + 1);
    if (resources->len == 0)
        emit_call(emitter, call, text_of(NULL));
    const enum effect effect = call->effect;
    const struct bytes target = copy_target(emitter, call->record);
    for (guint i = 0; i < MIN(resources->len, RESOURCES_MAX); i++) {
        const struct bytes resource = g_array_index(resources, struct bytes, i);
        struct bytes object = resource;
        text_take_until(&object, ":s3:::");
        /* A copy lists its source too, and only reads that. */
        const bool is_source = target.size > 0 && object.size > 0 && !bytes_equal(object, target);
        call->effect = is_source ? EFFECT_READ : effect;
        emit_call(emitter, call, resource);
        call->bytes_in = call->bytes_out = text_of(""); /* count the bytes only once */
    }
    if (resources->len > RESOURCES_MAX)
        emitter_refuse(emitter, "a record names over 1024 resources; the rest were not read");
}

/* An Insights event reports a rate of calls, and a digest file holds the hashes of other files. */
static bool is_not_api_call(struct node record)
{
    return node_is(node_member(record, "eventType"), "AwsCloudTrailInsight") ||
           node_exists(node_member(record, "digestS3Object"));
}

/* CloudTrail Lake keeps what another application reports under eventData. */
static bool read_record(struct emitter *emitter, struct node outer, GError **error)
{
    if (is_not_api_call(outer)) {
        emitter_skip(emitter);
        return true;
    }
    const bool is_activity = node_is(node_member(outer, "eventType"), "ActivityLog");
    const struct node record = is_activity ? node_member(outer, "eventData") : outer;
    const struct bytes name = emitter_text(emitter, record, "eventName");
    if (name.size == 0)
        return fail(error, ERROR_INPUT, "a CloudTrail record needs \"eventName\"");
    struct api_call call = describe_call(emitter, record, name);
    if (is_activity) {
        call.time = text_or(emitter_text(emitter, outer, "eventTime"), call.time);
        call.id = text_or(emitter_text(emitter, outer, "eventID"), call.id);
    }
    emit_per_resource(emitter, &call);
    return true;
}

static bool read_item(struct emitter *emitter, struct bytes item, GError **error)
{
    return emitter_each_record(emitter, item, "Records", read_record, error);
}

const struct source_format cloudtrail_format = {
    .name = "cloudtrail",
    .summary = "AWS CloudTrail records, from S3, EventBridge, CloudWatch Logs or Lake",
    .recognises = recognises,
    .read = read_item,
};
