#include "report/references.h"

#include "query/cluster/cluster.h"

#include <inttypes.h>

const char *reference_locate(const struct output *out, uint64_t *index)
{
    return out->cluster ? cluster_locate(out->cluster, index) : NULL;
}

char *reference_text(const struct output *out, uint64_t index)
{
    const char *origin = reference_locate(out, &index);
    return g_strdup_printf("%s%s%" PRIu64, origin ? origin : "", origin ? "#" : "", index);
}

/* The origin as a new reference, or NULL if that is no combined index. */
static json_t *split_index(const struct output *out, json_t *number)
{
    uint64_t index = (uint64_t)json_integer_value(number);
    const char *origin = reference_locate(out, &index);
    if (!origin)
        return NULL;
    json_integer_set(number, (json_int_t)index);
    return json_string(origin);
}

static void resolve_members(const struct output *out, json_t *object)
{
    static const char *const keys[][2] = { { "index", "indexes" }, { "record", "records" } };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        json_t *origin = split_index(out, json_object_get(object, keys[i][0]));
        if (origin)
            json_object_set_new(object, "origin", origin);
        const json_t *list = json_object_get(object, keys[i][1]);
        g_autoptr(json_t) origins = json_array();
        for (size_t j = 0; j < json_array_size(list); j++)
            json_array_append_new(origins, split_index(out, json_array_get(list, j)));
        if (json_array_size(origins) > 0)
            json_object_set(object, "origins", origins);
    }
}

json_t *references_resolve(const struct output *out, const json_t *value)
{
    if (!out->cluster)
        return NULL;
    json_t *copy = json_deep_copy(value);
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_ptr_array_add(left, copy);
    while (left->len > 0) {
        json_t *next = g_ptr_array_steal_index(left, left->len - 1);
        resolve_members(out, next);
        const char *key = NULL;
        size_t position = 0;
        json_t *inner = NULL;
        json_object_foreach(next, key, inner)
            g_ptr_array_add(left, inner);
        json_array_foreach(next, position, inner)
            g_ptr_array_add(left, inner);
    }
    return copy;
}
