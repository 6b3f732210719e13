#include "collector/sources/otlp_record.h"

#include <inttypes.h>

#include "base/table.h"
#include "collector/sources/text.h"

enum {
    /* Whatever is inherited is redacted again for each record. */
    INHERITED_MAX_BYTES = 8 << 10,
};

void otlp_record_init(struct otlp_record *record, struct reading *reading)
{
    *record = (struct otlp_record){ .reading = reading };
    for (enum otlp_level level = OTLP_RECORD; level < OTLP_LEVEL_COUNT; level++) {
        record->levels[level].by_key = text_table_new(NULL, NULL);
        record->levels[level].own = g_ptr_array_new();
    }
}

void otlp_record_clear(struct otlp_record *record)
{
    for (enum otlp_level level = OTLP_RECORD; level < OTLP_LEVEL_COUNT; level++) {
        g_hash_table_unref(record->levels[level].by_key);
        g_ptr_array_unref(record->levels[level].own);
    }
}

void otlp_record_load(struct otlp_record *record, enum otlp_level level,
                      Otlp__KeyValue *const *attributes, size_t count)
{
    struct otlp_attributes *loaded = &record->levels[level];
    g_hash_table_remove_all(loaded->by_key);
    g_ptr_array_set_size(loaded->own, 0);
    loaded->own_bytes = 0;

    for (size_t i = 0; i < count; i++) {
        Otlp__KeyValue *attribute = attributes[i];
        const size_t inherited_bytes =
            level == OTLP_RECORD ? 0 : protobuf_c_message_get_packed_size(&attribute->base);
        if (g_str_has_prefix(attribute->key, OWN_PREFIX)) {
            g_ptr_array_add(loaded->own, attribute);
            loaded->own_bytes += inherited_bytes;
        } else if (inherited_bytes > INHERITED_MAX_BYTES) {
            continue;
        }
        g_hash_table_insert(loaded->by_key, attribute->key, attribute);
    }
}

const Otlp__KeyValue *otlp_find(const struct otlp_record *record, const char *key)
{
    const Otlp__KeyValue *found = NULL;
    for (enum otlp_level level = OTLP_RECORD; !found && level < OTLP_LEVEL_COUNT; level++)
        found = g_hash_table_lookup(record->levels[level].by_key, key);
    return found;
}

struct bytes otlp_value_text(const struct otlp_record *record, const Otlp__AnyValue *value)
{
    switch (value ? value->value_case : OTLP__ANY_VALUE__VALUE__NOT_SET) {
    case OTLP__ANY_VALUE__VALUE_STRING_VALUE:
        return text_of(value->string_value);
    case OTLP__ANY_VALUE__VALUE_BOOL_VALUE:
        return text_of(value->bool_value ? "true" : "false");
    case OTLP__ANY_VALUE__VALUE_INT_VALUE:
        return reading_printf(record->reading, "%" PRId64, value->int_value);
    case OTLP__ANY_VALUE__VALUE_DOUBLE_VALUE:
        return reading_printf(record->reading, "%.16g", value->double_value);
    default:
        return text_of(NULL);
    }
}

struct bytes otlp_text(const struct otlp_record *record, const char *key)
{
    const Otlp__KeyValue *attribute = otlp_find(record, key);
    return otlp_value_text(record, attribute ? attribute->value : NULL);
}

struct bytes otlp_first_text(const struct otlp_record *record, const char *const *keys)
{
    struct bytes text = { 0 };
    for (; text.size == 0 && *keys; keys++)
        text = otlp_text(record, *keys);
    return text;
}

struct bytes otlp_id_text(const struct otlp_record *record, ProtobufCBinaryData id, size_t size)
{
    static const uint8_t zeros[TRACE_ID_BYTES];
    if (id.len != size || memcmp(id.data, zeros, size) == 0)
        return text_of(NULL);
    g_autoptr(GString) hex = g_string_new(NULL);
    put_hex(hex, id.data, size);
    return text_of(arena_strdup(reading_arena(record->reading), hex->str));
}
