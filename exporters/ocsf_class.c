#include "exporters/ocsf_class.h"

#include "base/json/json_writer.h"
#include "event/canonical.h"

#include <arpa/inet.h>

enum {
    ACTIVITY_OTHER = 99
};

struct ocsf_activity {
    int id;
    const char *name;
};

/* A record, with the parts of its resource where that is a URL or HOST:PORT. */
typedef struct parsed_record {
    const struct event *record;
    char *scheme, *host, *path;
    int port; /* negative when there is none */
} ParsedRecord;

static void parsed_record_clear(struct parsed_record *parsed)
{
    g_free(parsed->scheme);
    g_free(parsed->host);
    g_free(parsed->path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ParsedRecord, parsed_record_clear)

static bool is_connection(const struct event *record)
{
    return event_component(record) == COMPONENT_NETWORK ||
           event_number(record, FIELD_EFFECT) == EFFECT_CONNECT;
}

static void split_resource(struct parsed_record *parsed)
{
    const char *resource = event_text(parsed->record, FIELD_RESOURCE);
    const bool is_url = resource && strstr(resource, "://");
    if (!is_url && !(resource && is_connection(parsed->record)))
        return;
    g_autofree char *reference = g_strconcat(is_url ? "" : "//", resource, NULL);
    if (!g_uri_split(reference, G_URI_FLAGS_ENCODED | G_URI_FLAGS_NON_DNS, &parsed->scheme, NULL,
                     &parsed->host, &parsed->port, &parsed->path, NULL, NULL, NULL))
        parsed->port = -1;
    if (parsed->host && (!parsed->host[0] || !g_utf8_validate(parsed->host, -1, NULL)))
        g_clear_pointer(&parsed->host, g_free);
}

/* The first of two text fields that the record has. */
static const char *either(const struct event *record, enum field_id first, enum field_id second)
{
    const char *text = event_text(record, event_has(record, first) ? first : second);
    return text ? text : OCSF_UNKNOWN;
}

static void write_named(GString *out, const char *key, const char *name)
{
    const size_t object = begin_object(out, key);
    write_text(out, "name", name);
    end_object(out, object);
}

/* OCSF takes only well-formed addresses of up to 40 bytes, which the canonical form is. */
static bool canonical_address(const char *text, char canonical[INET6_ADDRSTRLEN])
{
    struct in6_addr address;
    const int family = text && strchr(text, ':') ? AF_INET6 : AF_INET;
    return text && inet_pton(family, text, &address) == 1 &&
           inet_ntop(family, &address, canonical, INET6_ADDRSTRLEN);
}

static void write_endpoints(GString *out, const struct parsed_record *parsed)
{
    write_named(out, "src_endpoint", either(parsed->record, FIELD_ACTOR, FIELD_SOURCE));

    char ip[INET6_ADDRSTRLEN];
    const size_t destination = begin_object(out, "dst_endpoint");
    if (canonical_address(event_text(parsed->record, FIELD_ADDRESS), ip) ||
        canonical_address(parsed->host, ip))
        write_text(out, "ip", ip);
    write_text(out, "hostname", parsed->host);
    if (parsed->host && parsed->port >= 0)
        write_number(out, "port", parsed->port);
    end_object(out, destination);
}

static void write_url(GString *out, const struct parsed_record *parsed)
{
    if (!parsed->scheme)
        return;
    const size_t url = begin_object(out, "url");
    write_field(out, "url_string", parsed->record, FIELD_RESOURCE);
    write_text(out, "scheme", parsed->scheme);
    write_text(out, "hostname", parsed->host);
    write_text(out, "path", parsed->path);
    if (parsed->port >= 0)
        write_number(out, "port", parsed->port);
    end_object(out, url);
}

static void write_traffic(GString *out, const struct event *record)
{
    const size_t traffic = begin_object(out, "traffic");
    write_field(out, "bytes_out", record, FIELD_BYTES_OUT);
    write_field(out, "bytes_in", record, FIELD_BYTES_IN);
    end_object(out, traffic);
}

/* An activity that the class has no number for keeps its own name. */
static struct ocsf_activity other(const char *name)
{
    return name ? (struct ocsf_activity){ ACTIVITY_OTHER, name }
                : (struct ocsf_activity){ 0, "Unknown" };
}

static struct ocsf_activity by_effect(const struct ocsf_activity table[EFFECT_COUNT],
                                      const struct event *record)
{
    const struct ocsf_activity activity = table[event_number(record, FIELD_EFFECT)];
    return activity.name ? activity : other(event_choice(record, FIELD_EFFECT));
}

/* Each describe_ function writes what its class adds, and returns the activity. */

static struct ocsf_activity describe_api(GString *out, const struct parsed_record *parsed)
{
    static const struct ocsf_activity activities[EFFECT_COUNT] = {
        [EFFECT_CREATE] = { 1, "Create" },
        [EFFECT_READ] = { 2, "Read" },
        [EFFECT_UPDATE] = { 3, "Update" },
        [EFFECT_DELETE] = { 4, "Delete" },
    };
    const struct event *record = parsed->record;
    const size_t api = begin_object(out, "api");
    write_text(out, "operation", either(record, FIELD_OPERATION, FIELD_OPERATION));
    const size_t request = begin_object(out, "request");
    write_field(out, "uid", record, FIELD_REQUEST);
    end_object(out, request);
    end_object(out, api);

    if (event_has(record, FIELD_RESOURCE)) {
        begin_array(out, "resources");
        const size_t resource = begin_object(out, NULL);
        write_field(out, "uid", record, FIELD_RESOURCE);
        write_field(out, "labels", record, FIELD_CLASSIFICATION);
        end_object(out, resource);
        end_array(out);
    }
    write_endpoints(out, parsed);
    return by_effect(activities, record);
}

/* An OCSF object, and its type_id there. */
struct store_type {
    const char *object; /* NULL if the resource is no datastore */
    int id;
};

static struct store_type store_type_of(const char *scheme)
{
    static const char *const relational[] = { "postgres",  "postgresql", "mysql",    "mariadb",
                                              "sqlite",    "mssql",      "oracle",   "sqlserver",
                                              "snowflake", "bigquery",   "redshift", "clickhouse",
                                              NULL };
    static const char *const nosql[] = { "mongodb",  "mongodb+srv", "redis", "rediss",
                                         "dynamodb", "cassandra",   NULL };
    if (!scheme)
        return (struct store_type){ 0 };
    if (g_strv_contains(relational, scheme))
        return (struct store_type){ "database", 1 };
    if (g_strv_contains(nosql, scheme))
        return (struct store_type){ "database", 6 };
    if (g_str_equal(scheme, "s3"))
        return (struct store_type){ "databucket", 1 };
    if (g_str_equal(scheme, "gs"))
        return (struct store_type){ "databucket", 3 };
    return (struct store_type){ 0 };
}

static struct ocsf_activity describe_datastore(GString *out, const struct parsed_record *parsed)
{
    static const struct ocsf_activity activities[EFFECT_COUNT] = {
        [EFFECT_READ] = { 1, "Read" },       [EFFECT_UPDATE] = { 2, "Update" },
        [EFFECT_CONNECT] = { 3, "Connect" }, [EFFECT_WRITE] = { 5, "Write" },
        [EFFECT_CREATE] = { 6, "Create" },   [EFFECT_DELETE] = { 7, "Delete" },
    };
    const struct store_type type = store_type_of(parsed->scheme);
    const size_t store = begin_object(out, type.object);
    write_field(out, "uid", parsed->record, FIELD_RESOURCE);
    write_text(out, "name", parsed->host);
    write_number(out, "type_id", type.id);
    end_object(out, store);
    write_endpoints(out, parsed);
    return by_effect(activities, parsed->record);
}

static const struct http_method {
    const char *name;
    struct ocsf_activity activity;
} http_methods[] = {
    { "CONNECT", { 1, "Connect" } }, { "DELETE", { 2, "Delete" } },   { "GET", { 3, "Get" } },
    { "HEAD", { 4, "Head" } },       { "OPTIONS", { 5, "Options" } }, { "POST", { 6, "Post" } },
    { "PUT", { 7, "Put" } },         { "TRACE", { 8, "Trace" } },     { "PATCH", { 9, "Patch" } },
};

/* NULL unless the record is an HTTP request. */
static const struct http_method *http_method_of(const struct parsed_record *parsed)
{
    const char *operation = event_text(parsed->record, FIELD_OPERATION);
    if (!operation ||
        (g_strcmp0(parsed->scheme, "http") != 0 && g_strcmp0(parsed->scheme, "https") != 0))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(http_methods); i++)
        if (g_ascii_strcasecmp(http_methods[i].name, operation) == 0)
            return &http_methods[i];
    return NULL;
}

static struct ocsf_activity describe_http(GString *out, const struct parsed_record *parsed)
{
    const struct http_method *method = http_method_of(parsed);
    const size_t request = begin_object(out, "http_request");
    write_text(out, "http_method", method->name);
    write_field(out, "uid", parsed->record, FIELD_REQUEST);
    write_url(out, parsed);
    end_object(out, request);
    write_endpoints(out, parsed);
    write_traffic(out, parsed->record);
    return method->activity;
}

static struct ocsf_activity describe_network(GString *out, const struct parsed_record *parsed)
{
    const struct event *record = parsed->record;
    write_endpoints(out, parsed);
    write_url(out, parsed);
    write_traffic(out, record);

    const enum outcome outcome = (enum outcome)event_number(record, FIELD_OUTCOME);
    if (outcome != OUTCOME_SUCCESS && event_is_denied(record))
        return (struct ocsf_activity){ 5, "Refuse" };
    if (outcome == OUTCOME_FAILURE || outcome == OUTCOME_TIMEOUT)
        return (struct ocsf_activity){ 4, "Fail" };
    if (event_has(record, FIELD_BYTES_OUT) || event_has(record, FIELD_BYTES_IN))
        return (struct ocsf_activity){ 6, "Traffic" };
    return (struct ocsf_activity){ 1, "Open" };
}

static void write_user(GString *out, const struct event *record)
{
    write_named(out, "user", either(record, FIELD_PRINCIPAL, FIELD_PRINCIPAL));
}

static struct ocsf_activity describe_credential(GString *out, const struct parsed_record *parsed)
{
    write_user(out, parsed->record);
    write_named(out, "service", either(parsed->record, FIELD_RESOURCE, FIELD_SOURCE));
    /* The class's tickets are those of Kerberos, and a task's credential is nobody's logon. */
    return other(event_choice(parsed->record, FIELD_KIND));
}

static struct ocsf_activity describe_approval(GString *out, const struct parsed_record *parsed)
{
    write_user(out, parsed->record);
    begin_array(out, "privileges");
    write_text(out, NULL, either(parsed->record, FIELD_OPERATION, FIELD_REQUEST));
    end_array(out);
    return (struct ocsf_activity){ 1, "Assign Privileges" };
}

static struct ocsf_activity describe_ratchet(GString *out, const struct parsed_record *parsed)
{
    write_user(out, parsed->record);
    begin_array(out, "privileges");
    FOR_EACH_ITEM(grant, parsed->record, FIELD_GRANTS)
        write_text(out, NULL, grant);
    end_array(out);
    return (struct ocsf_activity){ 2, "Revoke Privileges" };
}

static struct ocsf_activity describe_task(GString *out, const struct parsed_record *parsed)
{
    write_named(out, "app", either(parsed->record, FIELD_TEMPLATE, FIELD_ACTOR));
    return event_kind(parsed->record) == KIND_TASK_START ? (struct ocsf_activity){ 3, "Start" }
                                                         : (struct ocsf_activity){ 4, "Stop" };
}

static struct ocsf_activity describe_by_kind(GString *out G_GNUC_UNUSED,
                                             const struct parsed_record *parsed)
{
    return other(event_choice(parsed->record, FIELD_KIND));
}

enum class_id {
    CLASS_BASE,
    CLASS_AUTHENTICATION,
    CLASS_AUTHORIZE,
    CLASS_ACCESS,
    CLASS_NETWORK,
    CLASS_HTTP,
    CLASS_LIFECYCLE,
    CLASS_API,
    CLASS_DATASTORE,
    CLASS_ERROR,
};

static const struct ocsf_class {
    int64_t uid; /* its thousands are the category */
    const char *name;
    struct ocsf_activity (*describe)(GString *out, const struct parsed_record *parsed);
} classes[] = {
    [CLASS_BASE] = { 0, "Base Event", describe_by_kind },
    [CLASS_AUTHENTICATION] = { 3002, "Authentication", describe_credential },
    [CLASS_AUTHORIZE] = { 3003, "Authorize Session", describe_approval },
    [CLASS_ACCESS] = { 3005, "User Access Management", describe_ratchet },
    [CLASS_NETWORK] = { 4001, "Network Activity", describe_network },
    [CLASS_HTTP] = { 4002, "HTTP Activity", describe_http },
    [CLASS_LIFECYCLE] = { 6002, "Application Lifecycle", describe_task },
    [CLASS_API] = { 6003, "API Activity", describe_api },
    [CLASS_DATASTORE] = { 6005, "Datastore Activity", describe_datastore },
    [CLASS_ERROR] = { 6008, "Application Error", describe_by_kind },
};

static const char *const category_names[] = {
    [0] = "Uncategorized",
    [3] = "Identity & Access Management",
    [4] = "Network Activity",
    [6] = "Application Activity",
};

static const enum class_id class_by_kind[KIND_COUNT] = {
    [KIND_TASK_START] = CLASS_LIFECYCLE,
    [KIND_TASK_END] = CLASS_LIFECYCLE,
    [KIND_CREDENTIAL] = CLASS_AUTHENTICATION,
    [KIND_APPROVAL] = CLASS_AUTHORIZE,
    [KIND_RATCHET] = CLASS_ACCESS,
    [KIND_GAP] = CLASS_ERROR,
    [KIND_LOG_REJECT] = CLASS_ERROR,
};

static enum class_id classify(const struct parsed_record *parsed)
{
    /* What the model claims must not be counted by a SIEM's rule about what was done. */
    if (event_component(parsed->record) == COMPONENT_MODEL)
        return CLASS_BASE;
    if (event_kind(parsed->record) != KIND_ACTION)
        return class_by_kind[event_kind(parsed->record)];
    if (http_method_of(parsed))
        return CLASS_HTTP;
    if (store_type_of(parsed->scheme).object)
        return CLASS_DATASTORE;
    return is_connection(parsed->record) ? CLASS_NETWORK : CLASS_API;
}

void ocsf_write_class(GString *out, const struct event *record)
{
    g_auto(ParsedRecord) parsed = { .record = record, .port = -1 };
    split_resource(&parsed);
    const struct ocsf_class *class = &classes[classify(&parsed)];
    write_number(out, "category_uid", class->uid / 1000);
    write_text(out, "category_name", category_names[class->uid / 1000]);
    write_number(out, "class_uid", class->uid);
    write_text(out, "class_name", class->name);

    const struct ocsf_activity activity = class->describe(out, &parsed);
    write_number(out, "activity_id", activity.id);
    write_text(out, "activity_name", activity.name);
    write_number(out, "type_uid", class->uid * 100 + activity.id);
}
