#include "query/ocsf_read.h"

#include "base/bytes.h"
#include "event/timestamp.h"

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

bool ocsf_read_record(json_t *unmapped, struct arena *arena, struct event *record, GError **error)
{
    event_init(record);
    const char *name = NULL;
    json_t *json = NULL;
    enum field_id id = FIELD_TIME;
    json_object_foreach(unmapped, name, json) {
        struct value value = { 0 };
        if (!field_find(name, strlen(name), &id))
            continue;
        if (!read_value(id, json, arena, &value))
            return fail(error, ERROR_INPUT, "a document's \"unmapped.%s\" is no record's", name);
        event_set(record, id, value);
    }
    size_t position = 0;
    json_array_foreach(json_object_get(unmapped, "attributed"), position, json)
        if (field_find(json_string_value(json), json_string_length(json), &id))
            event_unset(record, id);
    const char *stored = json_text_at(unmapped, "stored_principal");
    if (stored)
        event_set_text(record, FIELD_PRINCIPAL, stored);
    return true;
}
