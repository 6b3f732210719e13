#include "event/spelling.h"

#include <stdint.h>
#include <string.h>

static const char *fold_unicode(const char *text, GString *scratch)
{
    /* A filter's value may be any bytes. */
    g_autofree char *composed = g_utf8_normalize(text, -1, G_NORMALIZE_NFC);
    if (!composed)
        return text;
    /* Letter by letter, since g_utf8_strdown() follows the locale. Converting to upper case first
     * merges the two lower-case sigmas. The Turkish dotted and dotless i are kept distinct from
     * i. */
    g_string_truncate(scratch, 0);
    for (const char *at = composed; *at; at = g_utf8_next_char(at)) {
        const gunichar letter = g_utf8_get_char(at);
        const bool is_turkish_i = letter == 0x130 || letter == 0x131;
        g_string_append_unichar(
            scratch, is_turkish_i ? letter : g_unichar_tolower(g_unichar_toupper(letter)));
    }
    g_autofree char *folded = g_utf8_normalize(scratch->str, -1, G_NORMALIZE_NFC);
    return strcmp(folded, text) == 0 ? text : g_string_assign(scratch, folded)->str;
}

static bool is_capital(uint8_t byte)
{
    return (uint8_t)(byte - 'A') <= 'Z' - 'A';
}

/* The index folds every name and resource, so these loops have no branch and are vectorised. */
const char *spelling_fold(const char *text, GString *scratch)
{
    const size_t size = strlen(text);
    uint8_t all_bits = 0;
    uint8_t has_capital = 0;
    for (size_t i = 0; i < size; i++) {
        all_bits |= (uint8_t)text[i];
        has_capital |= is_capital((uint8_t)text[i]);
    }
    if (all_bits >= 0x80)
        return fold_unicode(text, scratch);
    if (!has_capital)
        return text;
    char *folded = g_string_assign(scratch, text)->str;
    for (size_t i = 0; i < size; i++)
        folded[i] = (char)(folded[i] + (is_capital((uint8_t)folded[i]) ? 'a' - 'A' : 0));
    return folded;
}

bool spelling_is_mail_address(const char *name)
{
    const size_t local = strcspn(name, "@:/ ");
    if (local == 0 || name[local] != '@')
        return false;
    const char *domain = name + local + 1;
    return *domain && !strpbrk(domain, "@:/ ");
}

const char *spelling_of_principal(const char *name, GString *scratch)
{
    return name && spelling_is_mail_address(name) ? spelling_fold(name, scratch) : name;
}
