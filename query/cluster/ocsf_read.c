#include "query/cluster/ocsf_read.h"

#include "base/bytes.h"
#include "event/timestamp.h"
#include "query/attribution/attribution.h"

#define STORED_PREFIX "stored_"

/* jansson keeps an object's order, which for attrs is the canonical one. */
static bool read_items(enum field_type type, json_t *json, struct arena *arena, struct value *value)
{
    g_autoptr(GString) items = g_string_new(NULL);
    bool valid = type == TYPE_TEXTS ? json_is_array(json) : json_is_object(json);
    size_t position = 0;
    const char *name = NULL;
    json_t *item = NULL;
    json_array_foreach(json, position, item) {
        valid &= json_string_length(item) > 0;
        put_bytes(items, json_string_value(item), json_string_length(item));
        put_u8(items, 0);
    }
    json_object_foreach(json, name, item) {
        valid &= json_string_length(item) > 0;
        put_bytes(items, name, strlen(name) + 1);
        put_bytes(items, json_string_value(item), json_string_length(item));
        put_u8(items, 0);
    }
    *value =
        (struct value){ .text = arena_copy(arena, items->str, items->len), .size = items->len };
    return valid;
}

static bool read_value(enum field_id id, json_t *json, struct arena *arena, struct value *value)
{
    const char *text = json_string_value(json);
    const size_t size = json_string_length(json);
    switch (fields[id].type) {
    case TYPE_TIME:
        return text && timestamp_parse(text, size, &value->number, NULL);
    case TYPE_INTEGER:
        value->number = json_integer_value(json);
        return json_is_integer(json) && value->number >= 0 && value->number <= INTEGER_MAX;
    case TYPE_ENUM:
        value->number = text ? field_choice_find(id, text, size) : 0;
        return value->number != 0;
    case TYPE_TEXT:
        *value = (struct value){ .text = text, .size = size };
        return size > 0;
    default:
        return read_items(fields[id].type, json, arena, value);
    }
}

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
    if (!read_value(id, json, arena, &value))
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
