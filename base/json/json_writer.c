#include "base/json/json_writer.h"

#include "base/json/json_encode.h"
#include "base/text.h"

static bool just_opened(const GString *out)
{
    return out->len == 0 || strchr("{[:\n", out->str[out->len - 1]) != NULL;
}

void write_key(GString *out, const char *key)
{
    if (!just_opened(out))
        put_u8(out, ',');
    if (key) {
        put_u8(out, '"');
        put_bytes(out, key, strlen(key));
        put_bytes(out, "\":", 2);
    }
}

static void append_string(GString *out, struct bytes text)
{
    char *space = put_space(out, sizeof "\"\"" + JSON_ESCAPE_MAX_BYTES * text.size);
    const char *end =
        json_encode_string(space, text.size > 0 ? (const char *)text.at : "", text.size);
    g_string_truncate(out, (size_t)(end - out->str));
}

void write_text(GString *out, const char *key, const char *text)
{
    if (!text || text[0] == '\0')
        return;
    write_key(out, key);
    append_string(out, text_of(text));
}

void write_member(GString *out, struct bytes name, struct bytes value)
{
    write_key(out, NULL);
    append_string(out, name);
    put_u8(out, ':');
    append_string(out, value);
}

void write_number(GString *out, const char *key, int64_t number)
{
    write_key(out, key);
    const char *end = json_encode_integer(put_space(out, JSON_INTEGER_MAX_BYTES), number);
    g_string_truncate(out, (size_t)(end - out->str));
}

void write_hex(GString *out, const char *key, const uint8_t *bytes, size_t size)
{
    write_key(out, key);
    put_u8(out, '"');
    put_hex(out, bytes, size);
    put_u8(out, '"');
}

size_t begin_object(GString *out, const char *key)
{
    const size_t start = out->len;
    write_key(out, key);
    put_u8(out, '{');
    return start;
}

void end_object(GString *out, size_t start)
{
    if (just_opened(out))
        g_string_truncate(out, start);
    else
        put_u8(out, '}');
}

void begin_array(GString *out, const char *key)
{
    write_key(out, key);
    put_u8(out, '[');
}

void end_array(GString *out)
{
    put_u8(out, ']');
}
