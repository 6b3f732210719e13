#include "exporters/index_setup.h"

#include "exporters/index_mapping.h"

#define BACKING_PREFIX ".ds-" /* of the indexes that hold a data stream */

static json_t *call(struct opensearch *cluster, const char *method, const char *prefix,
                    const char *suffix, const json_t *body, GError **error)
{
    g_autofree char *path = g_strconcat(prefix, opensearch_index(cluster), suffix, NULL);
    return opensearch_call(cluster, method, path, body, error);
}

static bool put(struct opensearch *cluster, const char *prefix, const char *suffix,
                const json_t *body, GError **error)
{
    g_autoptr(json_t) answer = call(cluster, "PUT", prefix, suffix, body, error);
    return answer != NULL;
}

/* An object with a member for each index of that name: none, one, or those behind an alias or a
 * data stream. */
static json_t *read_mappings(struct opensearch *cluster, GError **error)
{
    return call(cluster, "GET", "/", "/_mapping?ignore_unavailable=true", NULL, error);
}

static json_t *create(struct opensearch *cluster, json_t *settings, GError **error)
{
    g_autoptr(json_t) body =
        json_pack("{sO so}", "settings", settings, "mappings", index_mapping_new());
    g_autoptr(GError) refusal = NULL;
    /* The site's template may allow only a data stream of this name. */
    if (!put(cluster, "/", "", body, &refusal) && strstr(refusal->message, "data stream")) {
        g_clear_error(&refusal);
        (void)put(cluster, "/_data_stream/", "", NULL, &refusal);
    }
    /* Another collector may have made it first. */
    g_autoptr(json_t) indexes = read_mappings(cluster, error);
    if (!indexes || !refusal || json_object_size(indexes) > 0)
        return g_steal_pointer(&indexes);
    fail(error, ERROR_FAILED, "cannot make the index: %s", refusal->message);
    return NULL;
}

static bool add_fields(struct opensearch *cluster, const char *name, const json_t *mapping,
                       const char *path, GError **error)
{
    g_autoptr(json_t) additions = index_mapping_additions(mapping, error);
    return (additions &&
            (json_object_size(additions) == 0 || put(cluster, "/", path, additions, error))) ||
           fail_within(error, "cannot add aalog's fields to the mapping of %s: ", name);
}

static bool fail_foreign(const char *name, GError **error)
{
    return fail(error, ERROR_FAILED,
                "%s exists without aalog's mapping; name a new index, and aalog will make it",
                name);
}

static bool prepare_indexes(struct opensearch *cluster, json_t *indexes, struct index_facts *facts,
                            GError **error)
{
    const char *name = NULL;
    json_t *index = NULL;
    json_object_foreach(indexes, name, index)
        if (!index_mapping_is_ours(json_object_get(index, "mappings")))
            return fail_foreign(name, error);
    json_object_foreach(indexes, name, index) {
        const json_t *mapping = json_object_get(index, "mappings");
        facts->may_have_short_ids |= !index_mapping_has_leaf_ids(mapping);
        if (!add_fields(cluster, name, mapping, "/_mapping", error))
            return false;
    }
    return true;
}

/* Our mapping would keep another application's new fields from being indexed. */
static bool check_unused(struct opensearch *cluster, GError **error)
{
    g_autoptr(json_t) answer = call(cluster, "GET", "/", "/_count", NULL, error);
    return answer && (json_integer_value(json_object_get(answer, "count")) == 0 ||
                      fail_foreign(opensearch_index(cluster), error));
}

/* Each rollover begins an index that has only the template's mapping. Their names sort by age. */
static bool prepare_data_stream(struct opensearch *cluster, json_t *indexes, GError **error)
{
    const char *name = NULL, *newest = "";
    json_t *index = NULL;
    bool is_ours = false;
    json_object_foreach(indexes, name, index) {
        is_ours |= index_mapping_is_ours(json_object_get(index, "mappings"));
        if (strcmp(name, newest) > 0)
            newest = name;
    }
    const json_t *mapping = json_object_get(json_object_get(indexes, newest), "mappings");
    return (is_ours || check_unused(cluster, error)) &&
           add_fields(cluster, newest, mapping, "/_mapping?write_index_only=true", error);
}

bool index_prepare(struct opensearch *cluster, json_t *settings, struct index_facts *facts,
                   GError **error)
{
    g_autoptr(json_t) found = read_mappings(cluster, error);
    g_autoptr(json_t) indexes = found && json_object_size(found) == 0
                                    ? create(cluster, settings, error)
                                    : json_incref(found);
    if (!indexes)
        return false;
    const char *first = json_object_iter_key(json_object_iter(indexes));
    *facts =
        (struct index_facts){ .is_data_stream = first && g_str_has_prefix(first, BACKING_PREFIX) };
    return facts->is_data_stream ? prepare_data_stream(cluster, indexes, error)
                                 : prepare_indexes(cluster, indexes, facts, error);
}
