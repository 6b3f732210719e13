#include "query/cluster/ocsf_read.h"

#include "event/canonical.h"
#include "query/attribution/attribution.h"

#define STORED_PREFIX "stored_"

struct stored_key stored_key(enum field_id id)
{
    struct stored_key key;
    g_snprintf(key.text, sizeof key.text, STORED_PREFIX "%s", fields[id].name);
    return key;
}

static bool read_field(json_t *json, const char *key, enum field_id id, struct arena *arena,
                       struct event *record, GError **error)
{
    struct value value = { 0 };
    if (!value_from_json(id, json, arena, &value))
        return fail(error, ERROR_INPUT, "a document's \"unmapped.%s\" is no record's", key);
    event_set(record, id, value);
    return true;
}

/* Reads the fields whose keys have this prefix. */
static bool read_fields(json_t *unmapped, const char *prefix, field_set wanted, struct arena *arena,
                        struct event *record, GError **error)
{
    const char *key = NULL;
    json_t *json = NULL;
    enum field_id id = FIELD_TIME;
    json_object_foreach(unmapped, key, json) {
        const char *name = g_str_has_prefix(key, prefix) ? key + strlen(prefix) : "";
        if (field_find(name, strlen(name), &id) && (wanted & FIELD_BIT(id)) &&
            !read_field(json, key, id, arena, record, error))
            return false;
    }
    return true;
}

bool ocsf_read_attributed(json_t *unmapped, field_set wanted, struct arena *arena,
                          struct event *record, GError **error)
{
    return read_fields(unmapped, "", wanted, arena, record, error);
}

bool ocsf_read_record(json_t *unmapped, struct arena *arena, struct event *record, GError **error)
{
    event_init(record);
    if (!ocsf_read_attributed(unmapped, ALL_FIELDS, arena, record, error))
        return false;
    size_t position = 0;
    json_t *name = NULL;
    enum field_id id = FIELD_TIME;
    json_array_foreach(json_object_get(unmapped, "attributed"), position, name)
        if (field_find(json_string_value(name), json_string_length(name), &id))
            event_unset(record, id);
    return read_fields(unmapped, STORED_PREFIX, REPLACED_FIELDS, arena, record, error);
}
