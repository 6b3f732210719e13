#include "exporters/json_writer.h"

#include "base/bytes.h"
#include "event/canonical.h"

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

void write_text(GString *out, const char *key, const char *text)
{
    if (!text || text[0] == '\0')
        return;
    write_key(out, key);
    canonical_append_value(out, FIELD_ID, (struct value){ .text = text, .size = strlen(text) });
}

void write_number(GString *out, const char *key, int64_t number)
{
    write_key(out, key);
    if (number < 0)
        put_u8(out, '-');
    canonical_append_value(out, FIELD_SEQ, (struct value){ .number = ABS(number) });
}

void write_hex(GString *out, const char *key, const uint8_t *bytes, size_t size)
{
    write_key(out, key);
    put_u8(out, '"');
    put_hex(out, bytes, size);
    put_u8(out, '"');
}

void write_field(GString *out, const char *key, const struct event *event, enum field_id id)
{
    if (!event_has(event, id))
        return;
    write_key(out, key);
    canonical_append_value(out, id, event->values[id]);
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
