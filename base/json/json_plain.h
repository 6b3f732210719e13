/* Finds the bytes of a string that JSON must escape, eight at a time. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Nonzero if the word holds a quote, backslash or control byte. The lowest set bit marks the first
 * such byte. */
static inline uint64_t special_bytes(uint64_t word)
{
    const uint64_t control_or_quote = (word ^ EACH_BYTE(0x02)) - EACH_BYTE(0x21);
    const uint64_t backslash = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    return (control_or_quote | backslash) & ~word & EACH_BYTE(0x80);
}

/* The first quote, backslash or control byte, or `end`. */
static inline const char *skip_plain(const char *at, const char *end)
{
    for (uint64_t word = 0; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        const uint64_t found = special_bytes(GUINT64_FROM_LE(word));
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && (uint8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}
