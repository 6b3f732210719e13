#include "query/investigate/whole_name.h"

#include "event/redact/unescape.h"

#include <string.h>

enum {
    NAME_PARTS_MAX = 12 /* joined by punctuation, at the start of a file's name */
};

/* Of a script that puts no space between words, or between a name and its particles. */
static bool is_unspaced_letter(const char *at)
{
    if ((unsigned char)*at < 0x80)
        return false;
    const gunichar character = g_utf8_get_char(at);
    switch (g_unichar_get_script(character)) {
    case G_UNICODE_SCRIPT_THAI:
    case G_UNICODE_SCRIPT_LAO:
    case G_UNICODE_SCRIPT_KHMER:
    case G_UNICODE_SCRIPT_MYANMAR:
        return g_unichar_isalnum(character) || g_unichar_ismark(character);
    default:
        return g_unichar_iswide(character) && g_unichar_isalnum(character);
    }
}

static bool is_word_character(const char *at)
{
    if ((unsigned char)*at < 0x80)
        return g_ascii_isalnum(*at) || *at == '_';
    const gunichar character = g_utf8_get_char(at);
    return (g_unichar_ismark(character) || g_unichar_isalnum(character)) && !is_unspaced_letter(at);
}

static bool is_escape(const char *at)
{
    return at[0] == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
}

/* The letter of an escape such as \n is no part of a word. */
static bool follows_word(const char *text, const char *at)
{
    return at > text && is_word_character(g_utf8_prev_char(at)) &&
           !(at - text >= 2 && at[-2] == '\\');
}

static bool starts_name(const char *text, const char *at)
{
    const bool is_joined = at > text && strchr(".-+'@", at[-1]) && follows_word(text, at - 1);
    return !follows_word(text, at) && !is_joined;
}

/* A mail domain has fewer kinds of punctuation than other names. */
static bool ends_name(const char *end, bool is_mail)
{
    if (is_word_character(end))
        return is_mail && *end == '_';
    return !(*end && strchr(is_mail ? ".-" : ".-+@", *end) && is_word_character(end + 1));
}

bool name_is_whole(const char *text, const char *at, size_t size)
{
    const char *end = at + size;
    /* What an escape stands for is checked in the unescaped text. */
    return (!is_word_character(at) || starts_name(text, at)) &&
           (!is_word_character(g_utf8_prev_char(end)) ||
            (!is_escape(end) && ends_name(end, memchr(at, '@', size) != NULL)));
}

bool name_starts_file_name(const char *text, const char *at, size_t size)
{
    return at > text && strchr("/\\", at[-1]) && !is_word_character(at + size) &&
           !is_escape(at + size);
}

static bool is_letter_or_digit(const char *at)
{
    return g_unichar_isalnum(g_utf8_get_char(at)) || *at == '_';
}

/* Whether the character at `at` may join the parts of one name. */
static bool may_join(const char *at, bool is_mail, bool is_one_name)
{
    const gunichar character = g_utf8_get_char(at);
    if (!is_one_name)
        return (*at && strchr(is_mail ? ".-+!#$^~&" : ".-+", *at)) ||
               character == 0x2019 /* an apostrophe */ || character == 0x2010 /* a hyphen */ ||
               character == 0x2011;
    if (g_unichar_isspace(character))
        return !is_mail;
    return !is_letter_or_digit(at) &&
           !strchr(is_mail ? ":/\\<>,;|()[]\"" : ":/\\<>,;|()[]\"=", *at);
}

static bool is_joined_before(const char *text, const char *at, bool is_mail, bool is_one_name)
{
    const char *start = at;
    while (start > text && may_join(g_utf8_prev_char(start), is_mail, is_one_name))
        start = g_utf8_prev_char(start);
    if (start == text)
        return false;
    const char *before = g_utf8_prev_char(start);
    return is_one_name ? is_letter_or_digit(before) : is_word_character(before);
}

/* The entity may stand for what joins two parts of a name, as in o&#39;neil. */
static bool follows_entity(const char *text, const char *at)
{
    if (at == text || *--at != ';')
        return false;
    while (at > text && (g_ascii_isalnum(at[-1]) || at[-1] == '#'))
        at--;
    return at > text && at[-1] == '&';
}

/* Without spaces, nothing shows whether the letter beside a name belongs to it. */
static bool is_among_unspaced_letters(const char *text, const char *at, const char *end)
{
    return (at > text && is_unspaced_letter(at) && is_unspaced_letter(g_utf8_prev_char(at))) ||
           (is_unspaced_letter(g_utf8_prev_char(end)) && is_unspaced_letter(end));
}

bool name_is_unclear(const char *text, const char *at, size_t size, bool is_one_name)
{
    const bool is_mail = memchr(at, '@', size) != NULL;
    const char *end = at + size;
    if (is_letter_or_digit(at) &&
        (is_joined_before(text, at, is_mail, is_one_name) || follows_entity(text, at)))
        return true;
    if (is_among_unspaced_letters(text, at, end))
        return true;
    if (!is_one_name || !is_letter_or_digit(g_utf8_prev_char(end)))
        return false;
    while (!is_mail && may_join(end, is_mail, is_one_name))
        end = g_utf8_next_char(end);
    return *end && is_letter_or_digit(end) && !(is_mail && *end == '_');
}

bool name_is_delimited(const char *text, const char *at, size_t size)
{
    const char *end = at + size;
    return (!g_ascii_isalnum(*at) || at == text || !g_ascii_isalnum(at[-1]) ||
            !follows_word(text, at)) &&
           !(g_ascii_isalnum(end[-1]) && g_ascii_isalnum(*end));
}

/* g_uri_unescape_string() refuses a whole text for one stray percent sign. */
const char *name_unescape(const char *text, GString *scratch)
{
    if (!strchr(text, '%'))
        return NULL;
    g_string_truncate(scratch, 0);
    for (const char *at = text; *at; at += is_escape(at) ? 3 : 1) {
        const int byte =
            is_escape(at) ? 16 * g_ascii_xdigit_value(at[1]) + g_ascii_xdigit_value(at[2]) : *at;
        g_string_append_c(scratch, (char)byte);
    }
    g_autofree char *valid = g_utf8_make_valid(scratch->str, (gssize)scratch->len);
    return g_string_assign(scratch, valid)->str;
}

const char *name_unescape_fully(const char *text, GString *scratch)
{
    if (!strpbrk(text, "%\\&\x1b"))
        return NULL;
    unescape_fully(g_string_assign(scratch, text));
    g_autofree char *valid = g_utf8_make_valid(scratch->str, (gssize)scratch->len);
    return g_string_assign(scratch, valid)->str;
}

/* Each letter of a script without spaces is a word. */
static void visit_names_from(const char *start, name_visitor *visit, void *context)
{
    g_autoptr(GString) name = g_string_new(NULL);
    bool is_mail = false;
    unsigned words = 0;
    unsigned parts = 0;
    for (const char *at = start; *at && words < NAME_WORDS_MAX; at = g_utf8_next_char(at)) {
        const char *end = g_utf8_next_char(at);
        is_mail |= *at == '@';
        if (is_unspaced_letter(at) || (is_word_character(at) && ends_name(end, is_mail)))
            words++;
        else if (!is_word_character(at) || is_word_character(end) || parts++ >= NAME_PARTS_MAX)
            continue;
        visit(g_string_append_len(name, start + name->len, end - start - (gssize)name->len)->str,
              context);
    }
}

void names_visit(const char *text, name_visitor *visit, void *context)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        if (is_unspaced_letter(at) || (is_word_character(at) && starts_name(text, at)))
            visit_names_from(at, visit, context);
}

static void keep_name(const char *name, void *context)
{
    char **kept = context;
    g_free(*kept);
    *kept = g_strdup(name);
}

char *name_leading_words(const char *name)
{
    while (*name && !is_word_character(name) && !is_unspaced_letter(name))
        name = g_utf8_next_char(name);
    char *longest = NULL;
    visit_names_from(name, keep_name, (void *)&longest);
    return longest;
}
