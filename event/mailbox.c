#include "event/mailbox.h"

/* The size of the character at the start of the text if it may be part of a word, or else 0. */
static size_t word_character_size(struct bytes text, const char *punctuation)
{
    if (text.size == 0 || text.at[0] == '\0')
        return 0;
    if (text.at[0] < 0x80)
        return g_ascii_isalnum(text.at[0]) || strchr(punctuation, text.at[0]) ? 1 : 0;
    const gunichar c = g_utf8_get_char_validated((const char *)text.at, (gssize)text.size);
    if (!g_unichar_validate(c) || !g_unichar_isgraph(c) || g_unichar_isspace(c) || c == 0xFFFD)
        return 0;
    /* A wide @ or comma becomes the real one where a parser normalises first. */
    gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
    const size_t count = g_unichar_fully_decompose(c, true, parts, G_N_ELEMENTS(parts));
    for (size_t i = 0; i < count; i++)
        if (parts[i] < 0x80 && !g_ascii_isalnum(parts[i]))
            return 0;
    return (size_t)g_unichar_to_utf8(c, NULL);
}

/* Skips letters, digits and this punctuation, and tells whether there were any. */
static bool skip_word(struct bytes *text, const char *punctuation)
{
    const size_t before = text->size;
    for (size_t size = 0; (size = word_character_size(*text, punctuation)) > 0;)
        *text = (struct bytes){ text->at + size, text->size - size };
    return text->size < before;
}

static void skip_spaces(struct bytes *text)
{
    while (text_skip(text, " "))
        ;
}

static struct bytes taken_from(struct bytes before, struct bytes after)
{
    return (struct bytes){ before.at, before.size - after.size };
}

static bool take_address(struct bytes *text, struct bytes *address)
{
    struct bytes rest = *text;
    if (!skip_word(&rest, ".+-_'=#$&*/^~") || !text_skip(&rest, "@") || !skip_word(&rest, ".-_*"))
        return false;
    *address = taken_from(*text, rest);
    *text = rest;
    return true;
}

/* A display name has no @, so that no parser can take it for the address. */
static bool take_named_address(struct bytes *text, struct bytes *address)
{
    if (text_skip(text, "\"")) {
        skip_word(text, " .+-_'&/!#,()|");
        if (!text_skip(text, "\""))
            return false;
        skip_spaces(text);
    } else {
        skip_word(text, " .+-_'&/");
    }
    return text_skip(text, "<") && take_address(text, address) && text_skip(text, ">");
}

bool mailbox_take(struct bytes *list, struct mailbox *mailbox)
{
    struct bytes start = *list;
    skip_spaces(&start);
    struct bytes rest = start;
    if (!take_address(&rest, &mailbox->address) && !take_named_address(&rest, &mailbox->address))
        return false;
    mailbox->whole = taken_from(start, rest);
    skip_spaces(&rest);
    if (rest.size > 0 && !text_skip(&rest, ",") && !text_skip(&rest, ";"))
        return false;
    skip_spaces(&rest);
    *list = rest;
    return true;
}

void address_lower_domain(char *address)
{
    for (char *at = strrchr(address, '@'); at && *at; at++)
        *at = g_ascii_tolower(*at);
}

bool text_is_mailbox_list(struct bytes text)
{
    struct mailbox mailbox;
    bool found = false;
    while (mailbox_take(&text, &mailbox))
        found = true;
    return found && text.size == 0;
}

bool recipient_is_ambiguous(struct bytes text)
{
    struct bytes rest = text;
    const struct bytes scheme = text_take_until(&rest, "://");
    if (scheme.size > 0 && scheme.size < text.size &&
        text_has_only(scheme, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-.*"))
        return false;
    for (const char *mark = "@,; \t\r\n"; *mark; mark++)
        if (text.size > 0 && memchr(text.at, *mark, text.size))
            return !text_is_mailbox_list(text);
    return false;
}
