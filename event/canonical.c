#include "event/canonical.h"

#include "base/bytes.h"
#include "base/json/json_encode.h"
#include "base/json/json_writer.h"
#include "event/timestamp.h"

/* The write_*() functions write into reserved space, and return the end of what they wrote. */

enum {
    KEY_MAX_BYTES = 24,
    SCALAR_MAX_BYTES = 40, /* for any time, integer or enum, or the brackets of an empty list */
};

/* The fields in the order of their names, each with its `"name":` spelled out. */
static struct key {
    char text[KEY_MAX_BYTES];
    uint8_t size;
    enum field_id id;
} keys[FIELD_COUNT];
static uint8_t rank_of[FIELD_COUNT];

__attribute__((constructor)) static void rank_fields(void)
{
    FOR_EACH_FIELD(id, ALL_FIELDS) {
        FOR_EACH_FIELD(other, ALL_FIELDS)
            if (strcmp(fields[other].name, fields[id].name) < 0)
                rank_of[id]++;
        struct key *key = &keys[rank_of[id]];
        key->size = (uint8_t)g_snprintf(key->text, KEY_MAX_BYTES, "\"%s\":", fields[id].name);
        key->id = id;
        g_assert(key->size < KEY_MAX_BYTES);
    }
}

static char *write_choice(char *out, const char *name)
{
    *out++ = '"';
    while (name && *name)
        *out++ = *name++;
    *out++ = '"';
    return out;
}

static char *write_time(char *out, int64_t time)
{
    out[0] = '"';
    timestamp_format(time, out + 1);
    out[TIMESTAMP_SIZE] = '"';
    return out + TIMESTAMP_SIZE + 1;
}

static char *write_items(char *out, struct value list, bool as_object)
{
    *out++ = as_object ? '{' : '[';
    for (size_t at = 0, count = 0; at < list.size; count++) {
        if (count > 0)
            *out++ = as_object && count % 2 ? ':' : ',';
        const size_t size = strlen(list.text + at);
        out = json_encode_string(out, list.text + at, size);
        at += size + 1;
    }
    *out++ = as_object ? '}' : ']';
    return out;
}

static inline char *write_value(char *out, enum field_id id, struct value value)
{
    switch (fields[id].type) {
    case TYPE_TEXT:
        return json_encode_string(out, value.text, value.size);
    case TYPE_TIME:
        return write_time(out, value.number);
    case TYPE_INTEGER:
        return json_encode_integer(out, value.number);
    case TYPE_ENUM:
        return write_choice(out, field_choice_name(id, value.number));
    default:
        return write_items(out, value, fields[id].type == TYPE_ATTRS);
    }
}

static size_t max_encoded_size(enum field_id id, const struct value *value)
{
    return SCALAR_MAX_BYTES + (field_is_number(id) ? 0 : JSON_ESCAPE_MAX_BYTES * value->size);
}

void canonical_append(GString *out, const struct event *event)
{
    field_set ranks = 0;
    size_t reserved = sizeof "{}";
    FOR_EACH_FIELD(id, event->present) {
        ranks |= FIELD_BIT(rank_of[id]);
        reserved += KEY_MAX_BYTES + max_encoded_size(id, &event->values[id]);
    }

    char *at = put_space(out, reserved);
    *at++ = '{';
    FOR_EACH_FIELD(rank, ranks) {
        const struct key *key = &keys[rank];
        memcpy(at, key->text, KEY_MAX_BYTES);
        at = write_value(at + key->size, key->id, event->values[key->id]);
        *at++ = ',';
    }
    at -= event->present != 0;
    *at++ = '}';
    g_string_truncate(out, (size_t)(at - out->str));
}

void canonical_append_value(GString *out, enum field_id id, struct value value)
{
    const char *end = write_value(put_space(out, max_encoded_size(id, &value)), id, value);
    g_string_truncate(out, (size_t)(end - out->str));
}

void write_field(GString *out, const char *key, const struct event *event, enum field_id id)
{
    if (!event_has(event, id))
        return;
    write_key(out, key);
    canonical_append_value(out, id, event->values[id]);
}

static json_t *items_to_json(struct value list, bool as_object)
{
    json_t *items = as_object ? json_object() : json_array();
    const char *name = NULL;
    for (size_t at = 0; at < list.size; at += strlen(list.text + at) + 1) {
        const char *item = list.text + at;
        if (!as_object)
            json_array_append_new(items, json_string(item));
        else if (name)
            json_object_set_new(items, name, json_string(item));
        name = name ? NULL : item;
    }
    return items;
}

json_t *value_to_json(enum field_id id, struct value value)
{
    char time[TIMESTAMP_SIZE];
    switch (fields[id].type) {
    case TYPE_TEXT:
        return json_stringn(value.text, value.size);
    case TYPE_TIME:
        return json_string(timestamp_format(value.number, time));
    case TYPE_INTEGER:
        return json_integer(value.number);
    case TYPE_ENUM:
        return json_string(field_choice_name(id, value.number));
    default:
        return items_to_json(value, fields[id].type == TYPE_ATTRS);
    }
}

/* jansson keeps an object's order, which for attrs is the canonical one. */
static bool items_from_json(enum field_type type, json_t *json, struct arena *arena,
                            struct value *value)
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

bool value_from_json(enum field_id id, json_t *json, struct arena *arena, struct value *value)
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
        return items_from_json(fields[id].type, json, arena, value);
    }
}
