#include "event/redact/prefilter.h"

#include <glib.h>

enum {
    LONG_WORD_BYTES = 14,
    LONG_TAIL_BYTES = 24,
};

#define ONE_BYTE_HINTS \
    (HINT_NON_ASCII | HINT_SEPARATOR | HINT_CAPITAL | HINT_URL_SYNTAX | HINT_ESCAPE | HINT_NOT_HEX)
#define ALL_HINTS                                                                              \
    (ONE_BYTE_HINTS | HINT_PORT | HINT_DOT_SEGMENT | HINT_URL | HINT_EMPTY_PORT | HINT_COLON | \
     HINT_AT_SLASH | HINT_HOOK | HINT_LONG_WORD | HINT_LONG_TAIL)

/* The shift-and masks: for each byte value, the positions in the sequences where it matches. */
static uint64_t byte_masks[256];

/* The first position of each sequence. */
#define FIRST_POSITIONS                                                             \
    (ONE_BYTE_HINTS | HINT_PORT >> 1 | HINT_DOT_SEGMENT >> 1 | HINT_URL >> 2 |      \
     HINT_EMPTY_PORT >> 2 | HINT_COLON >> 1 | HINT_AT_SLASH >> 1 | HINT_HOOK >> 3 | \
     HINT_LONG_TAIL >> LONG_TAIL_BYTES | HINT_LONG_WORD >> (LONG_WORD_BYTES - 1))

static void allow(uint64_t position, const char *bytes)
{
    for (; *bytes; bytes++)
        byte_masks[(uint8_t)*bytes] |= position;
}

static void allow_all_but(uint64_t position, const char *bytes)
{
    for (size_t byte = 0; byte < G_N_ELEMENTS(byte_masks); byte++)
        byte_masks[byte] |= position;
    for (; *bytes; bytes++)
        byte_masks[(uint8_t)*bytes] &= ~position;
}

__attribute__((constructor)) static void fill_byte_masks(void)
{
    for (size_t byte = 0; byte < G_N_ELEMENTS(byte_masks); byte++)
        byte_masks[byte] =
            (byte == 0 || byte >= 0x80 ? HINT_NON_ASCII : 0) | (byte <= ' ' ? HINT_SEPARATOR : 0);
    allow(HINT_SEPARATOR, "=\"'");
    allow(HINT_CAPITAL, G_CSET_A_2_Z);
    allow(HINT_URL_SYNTAX, "%?#@");
    allow(HINT_PORT >> 1 | HINT_URL >> 2 | HINT_EMPTY_PORT >> 2 | HINT_COLON >> 1, ":");
    allow(HINT_PORT, G_CSET_DIGITS "*");
    allow(HINT_DOT_SEGMENT >> 1 | HINT_URL >> 1 | HINT_URL | HINT_EMPTY_PORT >> 1 | HINT_AT_SLASH,
          "/");
    allow(HINT_DOT_SEGMENT, ".");
    allow_all_but(HINT_EMPTY_PORT | HINT_COLON, "/");
    allow(HINT_AT_SLASH >> 1, "@");
    allow(HINT_HOOK >> 3, "h");
    allow(HINT_HOOK >> 2 | HINT_HOOK >> 1, "o");
    allow(HINT_HOOK, "k");
    allow(HINT_ESCAPE, "\\%&?#<(");
    allow(HINT_NOT_HEX, G_CSET_A_2_Z "ghijklmnopqrstuvwxyz");
    allow((HINT_LONG_WORD << 1) - (HINT_LONG_WORD >> (LONG_WORD_BYTES - 1)),
          G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+");
    allow(HINT_LONG_TAIL >> LONG_TAIL_BYTES, "-");
    allow((HINT_LONG_TAIL << 1) - (HINT_LONG_TAIL >> (LONG_TAIL_BYTES - 1)),
          G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS);
}

text_hints prefilter_scan(const char *text, size_t size)
{
    uint64_t state = 0;
    uint64_t seen = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++) {
        state = (state << 1 | FIRST_POSITIONS) & byte_masks[(uint8_t)text[i]];
        seen |= state;
    }
    if (size > 0 && text[size - 1] == ':')
        seen |= HINT_EMPTY_PORT;
    return (seen | (state << 1 & HINT_EMPTY_PORT)) & ALL_HINTS;
}
