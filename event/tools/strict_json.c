#include "base/hash_table.h"
#include "event/tools/tools.h"

/* Go's decoder, for one, takes "Path" for "path". */
static bool has_repeated_keys(json_t *object)
{
    g_autoptr(GHashTable) seen = string_map_new(g_free, NULL);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!g_hash_table_add(seen, g_utf8_casefold(json_object_iter_key(at), -1)))
            return true;
    return false;
}

json_t *tool_json_load(struct bytes text, GError **error)
{
    json_error_t fault;
    g_autoptr(json_t) value =
        json_loadb((const char *)text.at, text.size,
                   JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    json_t *params = json_object_get(value, "params");
    const bool repeats = value ? has_repeated_keys(value) || has_repeated_keys(params) ||
                                     has_repeated_keys(json_object_get(params, "arguments"))
                               : json_error_code(&fault) == json_error_duplicate_key;
    if (value && !repeats)
        return g_steal_pointer(&value);
    fail(error, ERROR_INPUT, repeats ? "it repeats a key" : "it is not well-formed JSON");
    return NULL;
}
