#include "collector/sources/pairs.h"

#include "base/text.h"

struct bytes pair_take(struct bytes *pairs, const char *separator, GString *value)
{
    const struct bytes name = text_take_until(pairs, "=");
    struct cursor in = cursor_over(*pairs);
    const uint8_t quote = in.left > 0 && (*in.at == '"' || *in.at == '\'') ? cursor_u8(&in) : 0;
    g_string_truncate(value, 0);
    while (quote && in.left > 0 && *in.at != quote) {
        if (*in.at == '\\' && in.left > 1 && in.at[1] == quote)
            cursor_u8(&in);
        put_u8(value, cursor_u8(&in));
    }
    *pairs = (struct bytes){ in.at, in.left };
    const struct bytes bare = text_take_until(pairs, separator);
    if (!quote)
        put_bytes(value, bare.at, bare.size);
    return name;
}

static void put_string(GString *out, struct bytes text)
{
    put_u8(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.at[i] < ' ' || text.at[i] == '"' || text.at[i] == '\\')
            g_string_append_printf(out, "\\u%04x", text.at[i]);
        else
            put_u8(out, text.at[i]);
    }
    put_u8(out, '"');
}

void object_put_member(GString *object, struct bytes name, struct bytes value)
{
    if (object->str[object->len - 1] != '{')
        put_u8(object, ',');
    put_string(object, name);
    put_u8(object, ':');
    put_string(object, value);
}
