/* Reads aalog.FIELD attributes, with which an OTLP producer sets an event's fields directly. */
#include "base/text.h"
#include "collector/sources/otlp/otlp_record.h"

#define ATTR_PREFIX OWN_PREFIX "attrs."

enum {
    INHERITED_OWN_MAX_BYTES = 16 << 10,
};

bool otlp_declares_event(const struct otlp_record *record)
{
    /* A task id or a principal is often stamped on everything that a process emits. */
    return otlp_find(record, OWN_PREFIX "kind") ||
           g_hash_table_contains(record->levels[OTLP_RECORD].by_key, OWN_PREFIX "operation");
}

static bool is_a(const Otlp__AnyValue *value, Otlp__AnyValue__ValueCase type)
{
    return value && value->value_case == type;
}

static bool add_attr(const struct otlp_record *record, const char *name,
                     const Otlp__AnyValue *value, GError **error)
{
    if (!otlp_is_scalar(value))
        return fail_wrong_type(FIELD_ATTRS, error);
    /* Not emitter_set_attr(), which searches all earlier entries: there may be many. */
    const struct bytes text = otlp_value_text(record, value);
    if (text.size > 0)
        event_builder_add_attr(emitter_builder(record->emitter), name, strlen(name),
                               (const char *)text.at, text.size);
    return true;
}

static bool set_scalar(const struct otlp_record *record, enum field_id id,
                       const Otlp__AnyValue *value, GError **error)
{
    if (!otlp_is_scalar(value))
        return fail_wrong_type(id, error);
    const struct bytes text = otlp_value_text(record, value);
    return event_builder_set_text(emitter_builder(record->emitter), id, (const char *)text.at,
                                  text.size, error);
}

/* A list or a map takes only scalars. */
static bool is_kept(const struct otlp_record *record, enum field_id id, const Otlp__AnyValue *value)
{
    if (!otlp_is_scalar(value))
        otlp_note_left_out(record, fields[id].name);
    return otlp_is_scalar(value);
}

static bool set_field(const struct otlp_record *record, enum field_id id,
                      const Otlp__AnyValue *value, GError **error)
{
    if (fields[id].type == TYPE_TEXTS && is_a(value, OTLP__ANY_VALUE__VALUE_ARRAY_VALUE)) {
        const Otlp__ArrayValue *list = value->array_value;
        if (fields[id].never_cut && list->n_values == OTLP_LIST_MAX)
            return fail(error, ERROR_INPUT, "%s has more than %d entries", fields[id].name,
                        OTLP_LIST_MAX - 1);
        event_builder_open(emitter_builder(record->emitter), id);
        for (size_t i = 0; i < list->n_values; i++)
            if (is_kept(record, id, list->values[i]) &&
                !set_scalar(record, id, list->values[i], error))
                return false;
        return true;
    }
    if (fields[id].type == TYPE_ATTRS && is_a(value, OTLP__ANY_VALUE__VALUE_KVLIST_VALUE)) {
        const Otlp__KeyValueList *map = value->kvlist_value;
        for (size_t i = 0; i < map->n_values; i++)
            if (is_kept(record, id, map->values[i]->value) &&
                !add_attr(record, map->values[i]->key, map->values[i]->value, error))
                return false;
        return true;
    }
    if (id == FIELD_EFFECT)
        event_builder_unset(emitter_builder(record->emitter), FIELD_EFFECT_SOURCE);
    return set_scalar(record, id, value, error);
}

static bool set_attribute(const struct otlp_record *record, const Otlp__KeyValue *attribute,
                          field_set allowed, GError **error)
{
    const char *name = attribute->key + strlen(OWN_PREFIX);
    enum field_id id = FIELD_COUNT;
    if (g_str_has_prefix(attribute->key, ATTR_PREFIX))
        return !(allowed & FIELD_BIT(FIELD_ATTRS)) ||
               add_attr(record, attribute->key + strlen(ATTR_PREFIX), attribute->value, error);
    if (field_find(name, strlen(name), &id) && !fields[id].log_only)
        return !(allowed & FIELD_BIT(id)) || set_field(record, id, attribute->value, error);
    if (!(allowed & FIELD_BIT(FIELD_PAYLOAD_HMAC)))
        return true;

    if (strcmp(name, "payload") == 0 && is_a(attribute->value, OTLP__ANY_VALUE__VALUE_STRING_VALUE))
        emitter_set_payload(record->emitter, text_of(attribute->value->string_value));
    else
        event_builder_add_unknown_key(emitter_builder(record->emitter), name, strlen(name));
    return true;
}

bool otlp_set_own_fields(const struct otlp_record *record, field_set inherited, field_set own,
                         GError **error)
{
    for (enum otlp_level level = OTLP_RECORD; level < OTLP_LEVEL_COUNT; level++) {
        const struct otlp_attributes *attributes = &record->levels[level];
        if (attributes->own_bytes > INHERITED_OWN_MAX_BYTES)
            return fail(error, ERROR_INPUT,
                        "the " OWN_PREFIX "* attributes of a resource or scope pass %d KiB",
                        INHERITED_OWN_MAX_BYTES >> 10);
        for (guint i = 0; i < attributes->own->len; i++) {
            const Otlp__KeyValue *attribute = attributes->own->pdata[i];
            if (otlp_find(record, attribute->key) == attribute &&
                !set_attribute(record, attribute, level == OTLP_RECORD ? own : inherited, error))
                return false;
        }
    }
    return true;
}
