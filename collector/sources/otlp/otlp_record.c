#include "collector/sources/otlp/otlp_record.h"

#include <inttypes.h>

#include "base/hash_table.h"
#include "base/text.h"

enum {
    /* Whatever is inherited is redacted again for each record. */
    INHERITED_MAX_BYTES = 8 << 10,
    LEFT_OUT_MAX = 64,
};

void otlp_record_init(struct otlp_record *record, struct emitter *emitter)
{
    *record = (struct otlp_record){ .emitter = emitter, .left_out = g_ptr_array_new() };
    for (enum otlp_level level = OTLP_RECORD; level < OTLP_LEVEL_COUNT; level++) {
        record->levels[level].by_key = string_map_new(NULL, NULL);
        record->levels[level].oversized = string_map_new(NULL, NULL);
        record->levels[level].own = g_ptr_array_new();
    }
}

void otlp_record_clear(struct otlp_record *record)
{
    for (enum otlp_level level = OTLP_RECORD; level < OTLP_LEVEL_COUNT; level++) {
        g_hash_table_unref(record->levels[level].by_key);
        g_ptr_array_unref(record->levels[level].own);
        g_hash_table_unref(record->levels[level].oversized);
    }
    g_ptr_array_unref(record->left_out);
}

/* A collision costs one look-up, so this need not be secret. */
static size_t filter_bit(const char *key)
{
    const size_t size = strlen(key);
    const size_t ends = size > 0 ? (uint8_t)key[0] * 131U + (uint8_t)key[size - 1] * 7U : 0;
    return (size * 37 + ends) % ((size_t)KEY_FILTER_WORDS * 64);
}

void otlp_record_load(struct otlp_record *record, enum otlp_level level,
                      Otlp__KeyValue *const *attributes, size_t count)
{
    struct otlp_attributes *loaded = &record->levels[level];
    g_hash_table_remove_all(loaded->by_key);
    g_hash_table_remove_all(loaded->oversized);
    g_ptr_array_set_size(record->left_out, 0);
    g_ptr_array_set_size(loaded->own, 0);
    loaded->own_bytes = 0;
    memset(loaded->key_filter, 0, sizeof loaded->key_filter);

    for (size_t i = 0; i < count; i++) {
        Otlp__KeyValue *attribute = attributes[i];
        const size_t inherited_bytes =
            level == OTLP_RECORD ? 0 : protobuf_c_message_get_packed_size(&attribute->base);
        const size_t bit = filter_bit(attribute->key);
        loaded->key_filter[bit / 64] |= UINT64_C(1) << bit % 64;
        if (g_str_has_prefix(attribute->key, OWN_PREFIX)) {
            g_ptr_array_add(loaded->own, attribute);
            loaded->own_bytes += inherited_bytes;
        } else if (inherited_bytes > INHERITED_MAX_BYTES) {
            g_hash_table_add(loaded->oversized, attribute->key);
            continue;
        }
        g_hash_table_insert(loaded->by_key, attribute->key, attribute);
    }
}

void otlp_note_left_out(const struct otlp_record *record, const char *key)
{
    if (record->left_out->len < LEFT_OUT_MAX && !g_ptr_array_find(record->left_out, key, NULL))
        g_ptr_array_add(record->left_out, (gpointer)key);
}

const Otlp__KeyValue *otlp_find(const struct otlp_record *record, const char *key)
{
    const size_t bit = filter_bit(key);
    const Otlp__KeyValue *found = NULL;
    for (enum otlp_level level = OTLP_RECORD; !found && level < OTLP_LEVEL_COUNT; level++) {
        const struct otlp_attributes *attributes = &record->levels[level];
        if (!(attributes->key_filter[bit / 64] >> bit % 64 & 1))
            continue;
        found = g_hash_table_lookup(attributes->by_key, key);
        const char *oversized = found ? NULL : g_hash_table_lookup(attributes->oversized, key);
        if (oversized)
            otlp_note_left_out(record, oversized);
    }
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
        return emitter_printf(record->emitter, "%" PRId64, value->int_value);
    case OTLP__ANY_VALUE__VALUE_DOUBLE_VALUE:
        return emitter_printf(record->emitter, "%.16g", value->double_value);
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

bool otlp_is_scalar(const Otlp__AnyValue *value)
{
    return !value || (value->value_case != OTLP__ANY_VALUE__VALUE_ARRAY_VALUE &&
                      value->value_case != OTLP__ANY_VALUE__VALUE_KVLIST_VALUE);
}

bool otlp_is_id(ProtobufCBinaryData id, size_t size)
{
    static const uint8_t zeros[TRACE_ID_BYTES];
    return id.len == size && memcmp(id.data, zeros, size) != 0;
}

struct bytes otlp_id_text(const struct otlp_record *record, ProtobufCBinaryData id, size_t size)
{
    if (!otlp_is_id(id, size))
        return text_of(NULL);
    void *hex = arena_alloc(emitter_arena(record->emitter), 2 * size);
    emit_hex(hex, id.data, size);
    return (struct bytes){ hex, 2 * size };
}
