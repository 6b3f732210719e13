#include "store/proof/proof_line.h"

#include "base/bytes.h"

#include <inttypes.h>

void proof_line_append(GString *out, const struct proof_line *line)
{
    if (line->type == LINE_ERASED)
        g_string_append_printf(out, "{\"erased\":true,\"index\":%" PRIu64 ",\"leaf\":\"",
                               line->index);
    else
        g_string_append_printf(out, "{\"count\":%" PRIu64 ",\"index\":%" PRIu64 ",%s\"root\":\"",
                               UINT64_C(1) << line->level, line->index,
                               line->type == LINE_PRUNED ? "\"pruned\":true," : "");
    put_hex(out, line->hash.bytes, HASH_SIZE);
    g_string_append(out, "\"}");
}

/* Reads loosely, and then requires that writing gives the same text. */
static bool read_stand_in(const GString *text, const json_t *value, struct proof_line *line)
{
    line->type = json_object_get(value, "erased")   ? LINE_ERASED
                 : json_object_get(value, "pruned") ? LINE_PRUNED
                                                    : LINE_SUBTREE;
    const json_int_t count = json_integer_value(json_object_get(value, "count"));
    if (line->type != LINE_ERASED && count > 0)
        line->level = (unsigned)__builtin_ctzll((uint64_t)count);
    const json_t *hex = json_object_get(value, line->type == LINE_ERASED ? "leaf" : "root");
    if (json_string_length(hex) != 2 * sizeof line->hash.bytes)
        return false;
    const char *digits = json_string_value(hex);
    for (size_t i = 0; i < HASH_SIZE; i++)
        line->hash.bytes[i] = (uint8_t)(16 * g_ascii_xdigit_value(digits[2 * i]) +
                                        g_ascii_xdigit_value(digits[2 * i + 1]));
    g_autoptr(GString) again = g_string_new(NULL);
    proof_line_append(again, line);
    return g_string_equal(again, text);
}

bool proof_line_parse(const GString *text, struct proof_line *line, json_t **value, GError **error)
{
    *value = json_loadb(text->str, text->len, JSON_REJECT_DUPLICATES, NULL);
    json_int_t index = 0;
    if (json_unpack(*value, "{sI}", "index", &index) != 0 || index < 0)
        return fail(error, ERROR_INPUT, "it is not a JSON object with an index");
    *line = (struct proof_line){ .type = LINE_RECORD, .index = (uint64_t)index };
    if (!json_object_get(*value, "kind"))
        return read_stand_in(text, *value, line) ||
               fail(error, ERROR_INPUT, "it is neither a record nor a hash in the place of some");
    line->hash = hash_leaf(text->str, text->len);
    return true;
}
