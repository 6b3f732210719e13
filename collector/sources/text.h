/* Small tests on the borrowed texts that formats handle, which may hold any bytes. */
#pragma once

#include "base/bytes.h"

/* NULL gives an empty text. */
static inline struct bytes text_of(const char *string)
{
    return (struct bytes){ (const uint8_t *)string, string ? strlen(string) : 0 };
}

static inline bool text_is(struct bytes text, const char *string)
{
    return bytes_equal(text, text_of(string));
}

static inline bool text_starts(struct bytes text, const char *prefix)
{
    text.size = MIN(text.size, strlen(prefix));
    return text_is(text, prefix);
}

/* Where the text first holds `part`, or NULL. */
static inline const uint8_t *text_find(struct bytes text, const char *part)
{
    return text.size > 0 ? memmem(text.at, text.size, part, strlen(part)) : NULL;
}

/* Takes what stands before the first separator, and the separator. Without one, takes it all. */
static inline struct bytes text_take_until(struct bytes *text, const char *separator)
{
    const uint8_t *found = text_find(*text, separator);
    struct cursor in = cursor_over(*text);
    const struct bytes taken = cursor_bytes(&in, found ? (size_t)(found - text->at) : in.left);
    cursor_bytes(&in, found ? strlen(separator) : 0);
    *text = (struct bytes){ in.at, in.left };
    return taken;
}

static inline struct bytes text_or(struct bytes text, struct bytes otherwise)
{
    return text.size > 0 ? text : otherwise;
}
