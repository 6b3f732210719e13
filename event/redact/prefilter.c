#include "event/redact/prefilter.h"

#include "event/redact/secrets.h"

enum {
    FIRST_TOKEN_BIT = 16,
    TOKEN_LANES = (64 - FIRST_TOKEN_BIT) / TOKEN_FRAGMENT_SIZE,
};

#define ONE_BYTE_HINTS (HINT_NON_ASCII | HINT_SEPARATOR | HINT_CAPITAL | HINT_URL_SYNTAX)
#define ALL_HINTS \
    (ONE_BYTE_HINTS | HINT_PORT | HINT_DOT_SEGMENT | HINT_URL | HINT_EMPTY_PORT | HINT_TOKEN)

/* The shift-and masks: for each byte value, the positions in the sequences where it matches. */
static uint64_t byte_masks[256];

/* The first position of each sequence. */
#define FIRST_POSITIONS                                                        \
    (ONE_BYTE_HINTS | HINT_PORT >> 1 | HINT_DOT_SEGMENT >> 1 | HINT_URL >> 2 | \
     HINT_EMPTY_PORT >> 2 | HINT_TOKEN >> (TOKEN_FRAGMENT_SIZE - 1))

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

/* There are more fragments than four-bit lanes, so they share, at the cost of a rare false
 * positive. */
static void allow_token_fragments(void)
{
    for (size_t i = 0; token_fragments[i]; i++) {
        uint64_t position = UINT64_C(1)
                            << (FIRST_TOKEN_BIT + i % TOKEN_LANES * TOKEN_FRAGMENT_SIZE);
        for (const char *at = token_fragments[i]; *at; at++, position <<= 1) {
            for (int byte = 0; *at == ' ' && byte < 256; byte++)
                byte_masks[byte] |= g_ascii_isalnum(byte) ? 0 : position;
            byte_masks[(uint8_t)*at] |= position;
        }
    }
}

__attribute__((constructor)) static void fill_byte_masks(void)
{
    for (size_t byte = 0; byte < G_N_ELEMENTS(byte_masks); byte++)
        byte_masks[byte] =
            (byte == 0 || byte >= 0x80 ? HINT_NON_ASCII : 0) | (byte <= ' ' ? HINT_SEPARATOR : 0);
    allow(HINT_SEPARATOR, "=\"'");
    allow(HINT_CAPITAL, G_CSET_A_2_Z);
    allow(HINT_URL_SYNTAX, "%?#@");
    allow(HINT_PORT >> 1 | HINT_URL >> 2 | HINT_EMPTY_PORT >> 2, ":");
    allow(HINT_PORT, G_CSET_DIGITS "*");
    allow(HINT_DOT_SEGMENT >> 1 | HINT_URL >> 1 | HINT_URL | HINT_EMPTY_PORT >> 1, "/");
    allow(HINT_DOT_SEGMENT, ".");
    allow_all_but(HINT_EMPTY_PORT, "/");
    allow_token_fragments();
}

text_hints prefilter_scan(const char *text, size_t size)
{
    uint64_t state = byte_masks[' '] & FIRST_POSITIONS & ~ONE_BYTE_HINTS; /* a word starts here */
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
