#include "exporters/index_template.h"

#include "query/attribution/attribution.h"
#include "query/cluster/ocsf_read.h"

enum {
    TEMPLATE_PRIORITY = 200 /* above the 100 of Elasticsearch's own templates */
};

/* What is searchable besides the record's own fields. Each list ends in NULL. */
static const struct {
    const char *type;
    const char *const *paths;
} searchable[] = {
    { "date",
      (const char *const[]){ "time", "start_time", "end_time", "metadata.logged_time", NULL } },
    { "text", (const char *const[]){ "message", NULL } },
    { "boolean", (const char *const[]){ "unmapped.self_reported", NULL } },
    { "ip", (const char *const[]){ "dst_endpoint.ip", NULL } },
    { "long", (const char *const[]){ "category_uid", "class_uid", "activity_id", "type_uid",
                                     "severity_id", "status_id", "action_id", "disposition_id",
                                     "dst_endpoint.port", "traffic.bytes_in", "traffic.bytes_out",
                                     "unmapped.checkpoint.size", "unmapped.revision", NULL } },
    { "keyword", (const char *const[]){ "category_name",
                                        "class_name",
                                        "activity_name",
                                        "severity",
                                        "status",
                                        "status_code",
                                        "status_detail",
                                        "action",
                                        "disposition",
                                        "policy.name",
                                        "policy.uid",
                                        "actor.app_name",
                                        "actor.user.name",
                                        "actor.user.uid",
                                        "actor.session.uid",
                                        "actor.session.credential_uid",
                                        "user.name",
                                        "api.operation",
                                        "resources.uid",
                                        "database.uid",
                                        "databucket.uid",
                                        "http_request.http_method",
                                        "http_request.url.url_string",
                                        "url.url_string",
                                        "src_endpoint.name",
                                        "dst_endpoint.hostname",
                                        "metadata.uid",
                                        "metadata.log_name",
                                        "metadata.event_code",
                                        "metadata.log_provider",
                                        "metadata.log_source",
                                        "metadata.correlation_uid",
                                        "metadata.tenant_uid",
                                        "metadata.labels",
                                        "metadata.product.name",
                                        "unmapped.origin",
                                        "unmapped.attributed",
                                        "unmapped.leaf",
                                        "unmapped.checkpoint.root",
                                        NULL } },
};

static json_t *child_of(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static void map_path(json_t *mapping, const char *path, const char *type)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step; step++)
        mapping = child_of(child_of(mapping, "properties"), *step);
    json_object_set_new(mapping, "type", json_string(type));
}

static json_t *mapping_new(void)
{
    json_t *mapping = json_pack("{ss}", "dynamic", "false");
    for (size_t i = 0; i < G_N_ELEMENTS(searchable); i++)
        for (const char *const *path = searchable[i].paths; *path; path++)
            map_path(mapping, *path, searchable[i].type);

    /* A record's times are keywords: their text sorts, and keeps the microseconds of any year. */
    FOR_EACH_FIELD(id, ALL_FIELDS & ~FIELD_BIT(FIELD_ATTRS) & ~FIELD_BIT(FIELD_DOCUMENT)) {
        g_autofree char *path = g_strconcat("unmapped.", fields[id].name, NULL);
        map_path(mapping, path, fields[id].type == TYPE_INTEGER ? "long" : "keyword");
    }
    FOR_EACH_FIELD(id, REPLACED_FIELDS) {
        g_autofree char *path = g_strconcat("unmapped.", stored_key(id).text, NULL);
        map_path(mapping, path, "keyword");
    }
    return mapping;
}

/* The path of the first setting that `actual` lacks, or NULL. The caller frees it. */
static char *first_lacking(json_t *wanted, const json_t *actual) // NOLINT(misc-no-recursion)
{
    if (!json_is_object(wanted))
        return json_equal(wanted, actual) ? NULL : g_strdup("");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(wanted, key, value) {
        g_autofree char *rest = first_lacking(value, json_object_get(actual, key));
        if (rest)
            return g_strconcat(key, rest[0] ? "." : "", rest, NULL);
    }
    return NULL;
}

/* What every release has mapped. An index with this much is aalog's, and can be given the rest. */
static json_t *first_mapping_new(void)
{
    json_t *mapping = json_pack("{ss}", "dynamic", "false");
    map_path(mapping, "unmapped.origin", "keyword");
    map_path(mapping, "unmapped.leaf", "keyword");
    map_path(mapping, "unmapped.index", "long");
    return mapping;
}

enum index_state {
    INDEX_ABSENT,
    INDEX_OLDER,
    INDEX_READY,
};

/* The name may be an alias of several indexes. */
static bool check_existing(struct opensearch *cluster, json_t *mapping, enum index_state *state,
                           GError **error)
{
    g_autofree char *path =
        g_strdup_printf("/%s/_mapping?ignore_unavailable=true", opensearch_index(cluster));
    g_autoptr(json_t) indexes = opensearch_call(cluster, "GET", path, NULL, error);
    if (!indexes)
        return false;
    g_autoptr(json_t) first_mapping = first_mapping_new();
    *state = json_object_size(indexes) > 0 ? INDEX_READY : INDEX_ABSENT;
    const char *name = NULL;
    json_t *index = NULL;
    json_object_foreach(indexes, name, index) {
        const json_t *actual = json_object_get(index, "mappings");
        g_autofree char *foreign = first_lacking(first_mapping, actual);
        if (foreign)
            return fail(error, ERROR_FAILED,
                        "the index %s exists without aalog's mapping (\"%s\" differs); name a new "
                        "index, and aalog will make it",
                        name, foreign);
        g_autofree char *lacking = first_lacking(mapping, actual);
        if (lacking)
            *state = INDEX_OLDER;
    }
    return true;
}

static bool put(struct opensearch *cluster, const char *prefix, const char *suffix,
                const json_t *body, GError **error)
{
    g_autofree char *path = g_strconcat(prefix, opensearch_index(cluster), suffix, NULL);
    g_autoptr(json_t) answer = opensearch_call(cluster, "PUT", path, body, error);
    return answer != NULL;
}

bool index_prepare(struct opensearch *cluster, json_t *settings, GError **error)
{
    g_autoptr(json_t) mapping = mapping_new();
    enum index_state state = INDEX_ABSENT;
    if (!check_existing(cluster, mapping, &state, error))
        return false;
    if (state == INDEX_READY)
        return true;

    /* With the template, an index that is deleted under a running forwarder is recreated with the
     * mapping. */
    g_autoptr(json_t) template =
        json_pack("{s[s] si s{sO sO}}", "index_patterns", opensearch_index(cluster), "priority",
                  TEMPLATE_PRIORITY, "template", "settings", settings, "mappings", mapping);
    if (!put(cluster, "/_index_template/aalog-", "", template, error))
        return fail_within(error, "cannot install the index template: ");
    if (state == INDEX_OLDER)
        return put(cluster, "/", "/_mapping", mapping, error) ||
               fail_within(error, "cannot add this version's fields to the index's mapping: ");

    /* Another collector may have created it first. */
    g_autoptr(GError) refusal = NULL;
    g_autoptr(json_t) nothing_more = json_object();
    if (put(cluster, "/", "", nothing_more, &refusal))
        return true;
    return check_existing(cluster, mapping, &state, error) &&
           (state == INDEX_READY ||
            fail(error, ERROR_FAILED, "cannot make the index: %s", refusal->message));
}
