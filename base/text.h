/* String operations on `struct bytes`. A "text" is a borrowed string with a size: it need not end
 * in NUL, and may hold any bytes. */
#pragma once

#include "base/bytes.h"

/* NULL gives an empty text. */
static inline struct bytes text_of(const char *string)
{
    return (struct bytes){ (const uint8_t *)string, string ? strlen(string) : 0 };
}

/* Editors on Windows start a UTF-8 file with this byte order mark. */
#define UTF8_BOM "\xef\xbb\xbf"

static inline const char *skip_bom(const char *string)
{
    return string + (g_str_has_prefix(string, UTF8_BOM) ? strlen(UTF8_BOM) : 0);
}

/* The number of line ends. */
static inline uint64_t text_count_lines(struct bytes text)
{
    uint64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.at[i] == '\n';
    return count;
}

/* False if either is NULL, which means unknown. */
static inline bool known_to_differ(const char *left, const char *right)
{
    return left && right && strcmp(left, right) != 0;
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

/* Returns the part before the first separator, and advances `text` past the separator. Without one,
 * it returns and consumes the whole text. */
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

/* Drops the prefix, if the text starts with it. */
static inline bool text_skip(struct bytes *text, const char *prefix)
{
    const bool found = text_starts(*text, prefix);
    if (found)
        text_take_until(text, prefix);
    return found;
}

/* What follows the last separator, or all of a text without one. */
static inline struct bytes text_after_last(struct bytes text, const char *separator)
{
    while (text_find(text, separator))
        text_take_until(&text, separator);
    return text;
}

/* `words` are separated by single spaces. */
static inline bool text_is_one_of(struct bytes text, const char *words)
{
    for (struct bytes rest = text_of(words); rest.size > 0;)
        if (bytes_equal(text_take_until(&rest, " "), text))
            return true;
    return false;
}

/* True for an empty text. */
static inline bool text_has_only(struct bytes text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.at[i] == '\0' || !strchr(characters, text.at[i]))
            return false;
    return true;
}

/* False unless the text is 1 to 18 decimal digits. */
static inline bool text_to_number(struct bytes text, int64_t *number)
{
    if (text.size == 0 || text.size > 18 || !text_has_only(text, "0123456789"))
        return false;
    *number = 0;
    for (size_t i = 0; i < text.size; i++)
        *number = *number * 10 + (text.at[i] - '0');
    return true;
}

/* Without the white space at its end. */
static inline struct bytes text_trimmed(struct bytes text)
{
    while (text.size > 0 && g_ascii_isspace(text.at[text.size - 1]))
        text.size--;
    return text;
}

/* Whether a path is the folder, or goes on from it. False if either is NULL or empty. */
static inline bool path_is_within(const char *path, const char *folder)
{
    const size_t length = path && folder ? strlen(folder) : 0;
    return length > 0 && strncmp(path, folder, length) == 0 &&
           (folder[length - 1] == '/' || !path[length] || path[length] == '/');
}
