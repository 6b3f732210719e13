#include "event/redact/text_signs.h"

#include "event/redact/secrets.h"

enum {
    FIRST_KEY_BIT = 16,
    KEY_LANES = (64 - FIRST_KEY_BIT) / KEY_TRIGGER_SIZE,
};

#define SIGNS_ONE_BYTE (SIGN_FOREIGN | SIGN_SEPARATOR | SIGN_CAPITAL | SIGN_URL_MARK)
#define ALL_SIGNS \
    (SIGNS_ONE_BYTE | SIGN_PORT | SIGN_DOT_SEGMENT | SIGN_URL | SIGN_EMPTY_PORT | SIGN_KEY)

/* For each byte, the places within signs where it may stand. */
static uint64_t places[256];

/* The first place of each sign. */
#define FIRST_PLACES                                                           \
    (SIGNS_ONE_BYTE | SIGN_PORT >> 1 | SIGN_DOT_SEGMENT >> 1 | SIGN_URL >> 2 | \
     SIGN_EMPTY_PORT >> 2 | SIGN_KEY >> (KEY_TRIGGER_SIZE - 1))

static void allow(uint64_t place, const char *bytes)
{
    for (; *bytes; bytes++)
        places[(uint8_t)*bytes] |= place;
}

static void allow_all_but(uint64_t place, const char *bytes)
{
    for (size_t byte = 0; byte < G_N_ELEMENTS(places); byte++)
        places[byte] |= place;
    for (; *bytes; bytes++)
        places[(uint8_t)*bytes] &= ~place;
}

/* Triggers share lanes, which costs a rare false alarm. */
static void allow_key_triggers(void)
{
    for (size_t i = 0; key_triggers[i]; i++) {
        uint64_t place = UINT64_C(1) << (FIRST_KEY_BIT + i % KEY_LANES * KEY_TRIGGER_SIZE);
        for (const char *at = key_triggers[i]; *at; at++, place <<= 1) {
            for (int byte = 0; *at == ' ' && byte < 256; byte++)
                places[byte] |= g_ascii_isalnum(byte) ? 0 : place;
            places[(uint8_t)*at] |= place;
        }
    }
}

__attribute__((constructor)) static void fill_places(void)
{
    for (size_t byte = 0; byte < G_N_ELEMENTS(places); byte++)
        places[byte] =
            (byte == 0 || byte >= 0x80 ? SIGN_FOREIGN : 0) | (byte <= ' ' ? SIGN_SEPARATOR : 0);
    allow(SIGN_SEPARATOR, "=\"'");
    allow(SIGN_CAPITAL, G_CSET_A_2_Z);
    allow(SIGN_URL_MARK, "%?#@");
    allow(SIGN_PORT >> 1 | SIGN_URL >> 2 | SIGN_EMPTY_PORT >> 2, ":");
    allow(SIGN_PORT, G_CSET_DIGITS "*");
    allow(SIGN_DOT_SEGMENT >> 1 | SIGN_URL >> 1 | SIGN_URL | SIGN_EMPTY_PORT >> 1, "/");
    allow(SIGN_DOT_SEGMENT, ".");
    allow_all_but(SIGN_EMPTY_PORT, "/");
    allow_key_triggers();
}

sign_set text_signs(const char *text, size_t size)
{
    uint64_t state = places[' '] & FIRST_PLACES & ~SIGNS_ONE_BYTE; /* a word starts here */
    uint64_t seen = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++) {
        state = (state << 1 | FIRST_PLACES) & places[(uint8_t)text[i]];
        seen |= state;
    }
    if (size > 0 && text[size - 1] == ':')
        seen |= SIGN_EMPTY_PORT;
    return (seen | (state << 1 & SIGN_EMPTY_PORT)) & ALL_SIGNS;
}
