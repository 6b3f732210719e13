/*     features = varint reader flags | varint writer flags | blob with a byte for each field */
#include "store/db/features.h"

#include <inttypes.h>

#define fail_newer(error, format, ...)                                                          \
    fail(error, ERROR_NEWER, "the log is newer than this aalog: " format "; use a newer aalog", \
         __VA_ARGS__)

static uint8_t highest_known(size_t id)
{
    if (id >= FIELD_COUNT)
        return 0;
    return fields[id].type == TYPE_ENUM ? fields[id].choice_count : 1;
}

void features_add_record(struct features *features, const struct event *record)
{
    FOR_EACH_FIELD(id, record->present) {
        const uint8_t value = fields[id].type == TYPE_ENUM ? (uint8_t)record->values[id].number : 1;
        features->highest[id] = MAX(features->highest[id], value);
    }
}

void features_encode(GString *out, const struct features *features)
{
    put_varint(out, features->reader_flags);
    put_varint(out, features->writer_flags);
    put_blob(out, features->highest, sizeof features->highest);
}

static bool decode_highest(struct bytes stored, struct features *features, GError **error)
{
    struct cursor in = cursor_over(stored);
    for (size_t id = 0; in.left > 0; id++) {
        const uint8_t value = cursor_u8(&in);
        if (value > highest_known(id))
            return id < FIELD_COUNT
                       ? fail_newer(error, "it holds value %u of \"%s\"", value, fields[id].name)
                       : fail_newer(error, "it holds field %zu", id);
        if (id < FIELD_COUNT)
            features->highest[id] = value;
    }
    return true;
}

bool features_decode(struct cursor *in, struct features *features, GError **error)
{
    *features = (struct features){ .reader_flags = cursor_varint(in) };
    features->writer_flags = cursor_varint(in);
    const uint64_t unknown = features->reader_flags & ~(uint64_t)READER_FLAGS_KNOWN;
    if (unknown)
        return fail_newer(error, "it has the feature flags %#" PRIx64, unknown);
    return decode_highest(cursor_blob(in), features, error);
}

static uint64_t unknown_writer_flags(const struct features *features)
{
    return features->writer_flags & ~(uint64_t)WRITER_FLAGS_KNOWN;
}

bool features_all_known(const struct features *features)
{
    return unknown_writer_flags(features) == 0;
}

bool features_check_known(const struct features *features, const char *verb, GError **error)
{
    return features_all_known(features) ||
           fail_newer(error, "to %s it takes the feature flags %#" PRIx64, verb,
                      unknown_writer_flags(features));
}
