/* JSON's strings and integers as RFC 8785 spells them. Each function writes into space that the
 * caller has reserved, and returns the end of what it wrote. They are inline for the canonical
 * form, which runs for every record; all other code uses json_writer.h. */
#pragma once

#include "base/json/json_plain.h"

#include <stdbool.h>

enum {
    JSON_ESCAPE_MAX_BYTES = sizeof "\\u0000" - 1, /* for one byte of a string */
    JSON_INTEGER_MAX_BYTES = sizeof "-9223372036854775808" - 1,
};

static inline char *json_encode_escape(char *out, char byte)
{
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',  ['\f'] = 'f',
        ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
    };
    const char letter = letters[(uint8_t)byte];
    if (!letter)
        return out + g_snprintf(out, JSON_ESCAPE_MAX_BYTES + 1, "\\u%04x", (unsigned)byte);
    *out++ = '\\';
    *out++ = letter;
    return out;
}

/* Copies a string in 8-byte words, the last overlapping. False if it needs escapes, or is too
 * short. */
static inline bool json_copy_plain(char *out, const char *text, size_t size)
{
    uint64_t word = 0;
    uint64_t special = 0;
    if (size < sizeof word)
        return false;
    const size_t last = size - sizeof word;
    for (size_t i = 0; i < size; i += sizeof word) {
        memcpy(&word, text + MIN(i, last), sizeof word);
        memcpy(out + MIN(i, last), &word, sizeof word);
        special |= special_bytes(word);
    }
    return !special;
}

static inline char *json_encode_string(char *out, const char *text, size_t size)
{
    *out++ = '"';
    if (json_copy_plain(out, text, size)) {
        out += size;
    } else {
        for (const char *end = text + size; text < end; text++) {
            if (G_LIKELY((uint8_t)*text >= ' ' && *text != '"' && *text != '\\'))
                *out++ = *text;
            else
                out = json_encode_escape(out, *text);
        }
    }
    *out++ = '"';
    return out;
}

static inline char *json_encode_integer(char *out, int64_t number)
{
    uint64_t left = (uint64_t)number;
    if (number < 0) {
        *out++ = '-';
        left = 0 - left;
    }
    char *end = out + 1;
    for (uint64_t limit = 10; left >= limit; limit *= 10)
        end++;
    for (char *digit = end; digit > out; left /= 10)
        *--digit = (char)('0' + left % 10);
    return end;
}
