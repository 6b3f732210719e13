#include "tests/support/jansson_event.h"

/* A number or boolean as a string; a real gets the fewest digits that round-trip. The caller frees
 * it. */
static char *scalar_text(const json_t *value)
{
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "true" : "false");
    static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(digits, sizeof digits, formats[i], json_real_value(value));
        if (g_ascii_strtod(digits, NULL) == json_real_value(value))
            break;
    }
    return g_strdup(digits);
}

static bool set_items(struct event_builder *builder, enum field_id id, const json_t *items,
                      GError **error)
{
    event_builder_open(builder, id);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (json_is_string(item))
            event_builder_add_item(builder, id, json_string_value(item), json_string_length(item));
        else if (!json_is_null(item))
            return fail_wrong_type(id, error);
    }
    return true;
}

static bool set_attrs(struct event_builder *builder, json_t *attrs, GError **error)
{
    const char *name = NULL;
    json_t *value = NULL;
    event_builder_open(builder, FIELD_ATTRS);
    json_object_foreach(attrs, name, value) {
        if (json_is_array(value) || json_is_object(value))
            return fail_wrong_type(FIELD_ATTRS, error);
        if (json_is_string(value)) {
            event_builder_add_attr(builder, name, strlen(name), json_string_value(value),
                                   json_string_length(value));
        } else if (!json_is_null(value)) {
            g_autofree char *text = scalar_text(value);
            event_builder_add_attr(builder, name, strlen(name), text, strlen(text));
        }
    }
    return true;
}

bool event_builder_set_json(struct event_builder *builder, enum field_id id, json_t *value,
                            GError **error)
{
    const enum field_type type = fields[id].type;
    if (!value || json_is_null(value))
        return true;
    if (json_is_string(value))
        return event_builder_set_text(builder, id, json_string_value(value),
                                      json_string_length(value), error);
    if (json_is_array(value) && type == TYPE_TEXTS)
        return set_items(builder, id, value, error);
    if (json_is_object(value) && type == TYPE_ATTRS)
        return set_attrs(builder, value, error);
    if (!json_is_number(value) || (type != TYPE_TIME && type != TYPE_INTEGER))
        return fail_wrong_type(id, error);
    g_autofree char *digits = scalar_text(value);
    return event_builder_set_text(builder, id, digits, strlen(digits), error);
}
