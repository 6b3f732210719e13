#include "collector/sources/cloudtrail_resources.h"

#include "base/text.h"

/* Any parameter can be a secret, so only those known to name a resource are read. The first row
 * that has a value counts. */
static const struct parameter {
    const char *service; /* NULL for any */
    const char *path;
    const char *type; /* the value's prefix in its ARN; NULL keeps the value as it is */
} parameters[] = {
    { NULL, "resourceArn", NULL },
    { NULL, "resourceARN", NULL },
    { NULL, "resourceArns[*]", NULL },
    { NULL, "secretId", NULL },
    { NULL, "tableName", NULL },
    { NULL, "functionName", NULL },
    { NULL, "queueUrl", NULL },
    { NULL, "topicArn", NULL },
    { NULL, "keyId", NULL },
    { NULL, "roleArn", NULL },
    { NULL, "dBInstanceIdentifier", NULL },
    { "ec2", "instancesSet.items[*].instanceId", "instance/" },
    { "ec2", "resourcesSet.items[*].resourceId", NULL },
    { "ec2", "volumeId", "volume/" },
    { "ec2", "instanceId", "instance/" },
    { "ec2", "groupId", "security-group/" },
    { "ec2", "snapshotId", NULL },
    { "ec2", "imageId", NULL },
    { "ec2", "routeTableId", "route-table/" },
    { "ec2", "subnetId", "subnet/" },
    { "ec2", "vpcId", "vpc/" },
    { "iam", "roleName", "role/" },
    { "iam", "userName", "user/" },
    { "iam", "groupName", "group/" },
    { "iam", "policyArn", NULL },
    { "ssm", "instanceIds[*]", NULL },
    { "ssm", "target", NULL },
    { "ssm", "names[*]", NULL },
    { "ssm", "name", NULL },
    { "rds", "dBClusterIdentifier", "cluster:" },
    { "rds", "dBSnapshotIdentifier", "snapshot:" },
    { "logs", "logGroupName", "log-group:" },
    { "ecr", "repositoryName", "repository/" },
    { "eks", "name", "cluster/" },
    { "cloudtrail", "name", "trail/" },
    { "cloudformation", "stackName", NULL },
    { "cognito-idp", "userPoolId", "userpool/" },
    { "kinesis", "streamName", "stream/" },
    { "route53", "hostedZoneId", NULL },
    { "bedrock", "modelId", NULL },
};

struct search {
    struct emitter *emitter;
    struct node record;
    const struct parameter *parameter;
    struct bytes arn_start; /* empty if the value is to stay as it is */
    GArray *found;
    guint limit;
};

/* "aws-us-gov" in GovCloud, and "aws-cn" in China. */
static struct bytes partition_of(struct emitter *emitter, struct node record)
{
    const struct bytes region = emitter_text(emitter, record, "awsRegion");
    struct bytes caller = emitter_text(emitter, record, "userIdentity.arn");
    if (text_skip(&caller, "arn:"))
        return text_take_until(&caller, ":");
    if (text_starts(region, "us-gov-"))
        return text_of("aws-us-gov");
    return text_of(text_starts(region, "cn-") ? "aws-cn" : "aws");
}

static struct bytes account_of(struct emitter *emitter, struct node record)
{
    struct bytes caller = emitter_text(emitter, record, "userIdentity.arn");
    for (int part = 0; part < 4; part++) /* arn:PARTITION:SERVICE:REGION:ACCOUNT */
        text_take_until(&caller, ":");
    return text_or(emitter_text(emitter, record, "recipientAccountId"),
                   text_take_until(&caller, ":"));
}

/* Empty if the record lacks a part of it. */
static struct bytes arn_start(struct emitter *emitter, struct node record,
                              const struct parameter *parameter)
{
    const bool global = g_str_equal(parameter->service, "iam");
    const struct bytes region = global ? text_of(NULL) : emitter_text(emitter, record, "awsRegion");
    const struct bytes account = account_of(emitter, record);
    if (account.size == 0 || (region.size == 0 && !global))
        return text_of(NULL);
    const struct bytes colon = text_of(":");
    return EMITTER_JOIN(emitter, "", text_of("arn:"), partition_of(emitter, record), colon,
                        text_of(parameter->service), colon, region, colon, account, colon,
                        text_of(parameter->type));
}

static void add_value(struct node value, void *context)
{
    struct search *search = context;
    struct bytes name = node_text(value, emitter_arena(search->emitter));
    if (name.size == 0 || search->found->len >= search->limit)
        return;
    if (search->parameter->type && search->found->len == 0)
        search->arn_start = arn_start(search->emitter, search->record, search->parameter);
    if (!text_starts(name, "arn:"))
        name = EMITTER_JOIN(search->emitter, "", search->arn_start, name);
    g_array_append_val(search->found, name);
}

static void add_bucket(struct emitter *emitter, struct node record, struct node request,
                       GArray *found)
{
    const struct bytes bucket = emitter_text(emitter, request, "bucketName");
    if (bucket.size == 0)
        return;
    const struct bytes arn =
        EMITTER_JOIN(emitter, "/",
                     EMITTER_JOIN(emitter, "", text_of("arn:"), partition_of(emitter, record),
                                  text_of(":s3:::"), bucket),
                     emitter_text(emitter, request, "key"));
    g_array_append_val(found, arn);
}

void cloudtrail_find_resources(struct emitter *emitter, struct node record, GArray *found,
                               guint limit)
{
    const struct node request = node_member(record, "requestParameters");
    struct bytes source = emitter_text(emitter, record, "eventSource");
    const struct bytes service = text_take_until(&source, ".");
    struct search search = { emitter, record, .found = found, .limit = limit };
    add_bucket(emitter, record, request, found);
    /* When EC2 creates a resource, the EC2 parameters name its origin or its container instead. */
    const struct bytes name = emitter_text(emitter, record, "eventName");
    const bool creates =
        text_is(service, "ec2") && (text_starts(name, "Create") || text_starts(name, "Run"));
    for (size_t i = 0; i < G_N_ELEMENTS(parameters) && found->len == 0; i++) {
        search.parameter = &parameters[i];
        if ((!parameters[i].service || text_is(service, parameters[i].service)) &&
            (!creates || g_str_has_prefix(parameters[i].path, "resource")))
            node_visit(request, parameters[i].path, add_value, &search);
    }
}
