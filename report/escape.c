#include "report/escape.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Unicode's default-ignorable code points outside the Format category: they too show as nothing. */
static bool is_ignorable(gunichar character)
{
    static const struct {
        gunichar first, last;
    } ranges[] = {
        { 0x034f, 0x034f }, { 0x115f, 0x1160 },   { 0x17b4, 0x17b5 }, { 0x180b, 0x180f },
        { 0x2065, 0x2065 }, { 0x3164, 0x3164 },   { 0xfe00, 0xfe0f }, { 0xffa0, 0xffa0 },
        { 0xfff0, 0xfff8 }, { 0xe0000, 0xe0fff },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (character >= ranges[i].first && character <= ranges[i].last)
            return true;
    }
    return false;
}

static bool is_invisible(gunichar character)
{
    const GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR ||
           is_ignorable(character);
}

/* Appends a control character, a wider character or a stray byte, and returns what follows it. */
static const char *append_unusual(GString *out, const char *at)
{
    const gunichar character = g_utf8_get_char_validated(at, -1);
    if (character == '\n' || character == '\r' || character == '\t') {
        g_string_append(out, character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t");
        return at + 1;
    }
    if (character < 0x80 || !g_unichar_validate(character)) {
        g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
        return at + 1;
    }
    if (is_invisible(character))
        g_string_append_printf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
    else
        g_string_append_unichar(out, character);
    return g_utf8_next_char(at);
}

/* A backslash stays as it is, so that escaping twice changes nothing. */
char *escape_for_people(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    while (*text) {
        if (g_ascii_isprint(*text))
            g_string_append_c(out, *text++);
        else
            text = append_unusual(out, text);
    }
    return g_string_free(out, FALSE);
}
