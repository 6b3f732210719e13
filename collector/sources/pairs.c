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
