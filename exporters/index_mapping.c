#include "exporters/index_mapping.h"

#include "exporters/ocsf.h"
#include "query/attribution/attribution.h"
#include "query/cluster/ocsf_read.h"

#define IDS_KEY "aalog_ids" /* in the mapping's `_meta` */

/* What is searchable besides the record's own fields. Each list ends in NULL. */
static const struct {
    const char *type;
    const char *const *paths;
} searchable[] = {
    { "date",
      (const char *const[]){ "time", "start_time", "end_time", "metadata.logged_time", NULL } },
    { "text", (const char *const[]){ "message", NULL } },
    { "boolean", (const char *const[]){ "is_alert", "unmapped.self_reported",
                                        "unmapped." OCSF_OUTSIDE_KEY, NULL } },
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
                                        "actor.process.name",
                                        "actor.process.cmd_line",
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
                                        INDEXED_COUNTER_KEY,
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

/* Each searchable path, with its type. */
static json_t *types_new(void)
{
    json_t *types = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(searchable); i++)
        for (const char *const *path = searchable[i].paths; *path; path++)
            json_object_set_new(types, *path, json_string(searchable[i].type));

    /* A record's times are keywords: their text sorts, and keeps the microseconds of any year. */
    FOR_EACH_FIELD(id, ALL_FIELDS & ~FIELD_BIT(FIELD_ATTRS) & ~FIELD_BIT(FIELD_DOCUMENT)) {
        g_autofree char *path = g_strconcat("unmapped.", fields[id].name, NULL);
        json_object_set_new(types, path,
                            json_string(fields[id].type == TYPE_INTEGER ? "long" : "keyword"));
    }
    FOR_EACH_FIELD(id, REPLACED_FIELDS) {
        g_autofree char *path = g_strconcat("unmapped.", stored_key(id).text, NULL);
        json_object_set_new(types, path, json_string("keyword"));
    }
    return types;
}

/* NULL if the path is not mapped. */
static const char *type_at(const json_t *mapping, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step; step++)
        mapping = json_object_get(json_object_get(mapping, "properties"), *step);
    return json_text_at(mapping, "type");
}

static bool is_static(const json_t *mapping)
{
    return g_strcmp0(json_text_at(mapping, "dynamic"), "false") == 0;
}

json_t *index_mapping_additions(const json_t *actual, GError **error)
{
    g_autoptr(json_t) types = types_new();
    g_autoptr(json_t) additions =
        is_static(actual) ? json_object() : json_pack("{ss}", "dynamic", "false");
    const char *path = NULL;
    json_t *wanted = NULL;
    json_object_foreach(types, path, wanted) {
        const char *type = type_at(actual, path);
        const bool is_needed = g_str_has_prefix(path, "unmapped.") || g_str_equal(path, "time");
        if (!type) {
            map_path(additions, path, json_string_value(wanted));
        } else if (is_needed && !g_str_equal(type, json_string_value(wanted))) {
            fail(error, ERROR_FAILED, "%s must be of the type %s", path, json_string_value(wanted));
            return NULL;
        }
    }
    return g_steal_pointer(&additions);
}

json_t *index_mapping_new(void)
{
    json_t *mapping = index_mapping_additions(NULL, NULL);
    json_object_set_new(mapping, "_meta", json_pack("{ss}", IDS_KEY, "leaf"));
    return mapping;
}

bool index_mapping_is_ours(const json_t *actual)
{
    return is_static(actual) && g_strcmp0(type_at(actual, "unmapped.leaf"), "keyword") == 0;
}

bool index_mapping_has_leaf_ids(const json_t *actual)
{
    return json_object_get(json_object_get(actual, "_meta"), IDS_KEY) != NULL;
}
