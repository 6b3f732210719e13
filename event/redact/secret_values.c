#include "event/redact/secret_values.h"

enum {
    LOOK_BACK = 256,
    NAME_MAX_BYTES = 64,
};

/* Whether this quote has been opened earlier on the line, and not yet closed. */
static bool is_open(struct scan *scan, size_t at, char quote)
{
    bool open = false;
    size_t before = at;
    for (; before > 0 && at - before < LOOK_BACK && scan->text[before - 1] != '\n'; before--)
        open ^= scan->text[before - 1] == quote && scan_at(scan, before - 2) != '\\';
    scan_spend(scan, at, (at - before) / 8);
    return open;
}

/* Whether NAME= or NAME: starts here. A name with spaces is a connection string's. */
static bool starts_pair(const struct scan *scan, size_t at, bool has_spaces)
{
    if (!g_ascii_isalpha(scan_at(scan, at)) && !char_in(scan_at(scan, at), "_$"))
        return false;
    size_t end = at + 1;
    while (end - at < NAME_MAX_BYTES && (is_name_char(scan_at(scan, end)) ||
                                         char_in(scan_at(scan, end), has_spaces ? "[] " : "[]")))
        end++;
    const char next = scan_at(scan, end + 1);
    if (scan_at(scan, end) == '=') /* but not the padding of base64 */
        return next != '=' && (!is_blank(next) || end - at < 8);
    return scan_at(scan, end) == ':' && next == ' ';
}

/* A quote in the middle of a word is part of it. */
static bool quote_ends_word(const struct scan *scan, size_t at)
{
    const char next = scan_at(scan, at + 1);
    return is_blank(next) || is_quote(next) || char_in(next, ",;:)]}>|&\\/") ||
           (next == '.' && is_blank(scan_at(scan, at + 2)));
}

static bool ends_word(const struct scan *scan, size_t at)
{
    const char c = scan->text[at];
    const char next = scan_at(scan, at + 1);
    if (is_blank(c)) /* a backslash joins two words, or two lines */
        return !char_in(c, " \n\r") ||
               (scan_at(scan, at - 1) != '\\' && !scan_has(scan, at - 2, "\\\r\n"));
    if (is_quote(c))
        return quote_ends_word(scan, at);
    if (c == '&' || c == ';' || c == ',' || c == '|') {
        const size_t after = at + 1 + (next == c) + (scan_has(scan, at, "&amp;") ? 4 : 0);
        return is_blank(scan_at(scan, after)) || is_quote(scan_at(scan, after)) ||
               starts_pair(scan, after, c == ';');
    }
    if (c != '\\')
        return c == '<' && next == '/';
    /* An escaped quote or line end belongs to an outer layer of the text. */
    if (next == 'n' || next == 'r')
        return is_blank(scan_at(scan, at + 2)) || char_in(scan_at(scan, at + 2), "\"\\") ||
               starts_pair(scan, at + 2, false);
    size_t quote = at + 1;
    while (quote - at < NAME_MAX_BYTES && scan_at(scan, quote) == '\\')
        quote++;
    return scan_at(scan, quote) == '"' && quote_ends_word(scan, quote);
}

/* Leaves out the brackets that close what was opened before the value: f(password=x). */
static size_t trim_brackets(const struct scan *scan, size_t start, size_t end)
{
    static const char closers[] = ")]}";
    const size_t behind = MIN(start, LOOK_BACK);
    for (int left = 4; left > 0 && end > start + 1 && char_in(scan->text[end - 1], closers);
         left--) {
        const char opener = "([{"[strchr(closers, scan->text[end - 1]) - closers];
        if (memchr(scan->text + start, opener, end - start) ||
            !memchr(scan->text + start - behind, opener, behind))
            break;
        end--;
    }
    return end;
}

static size_t word_end(const struct scan *scan, size_t at)
{
    const size_t start = at;
    while (at < scan->size && !ends_word(scan, at))
        at++;
    return trim_brackets(scan, start, at);
}

/* The offset of the quote or brace that closes a value, or the end. SQL and ODBC double one that
 * does not, and other languages put a backslash before it. */
static size_t closer_after(const struct scan *scan, size_t at, char closer)
{
    for (; at < scan->size; at++) {
        if (scan->text[at] == '\\' ||
            (scan->text[at] == closer && scan_at(scan, at + 1) == closer &&
             !quote_ends_word(scan, at + 1)))
            at++;
        else if (scan->text[at] == closer)
            return at;
    }
    return scan->size;
}

static bool ends_line(struct scan *scan, size_t start, size_t at, enum value_extent extent)
{
    const char c = scan->text[at];
    if (c == '\n' || c == '\r')
        return true;
    if (is_quote(c))
        return quote_ends_word(scan, at) && is_open(scan, start, c);
    if (c == '\\')
        return ends_word(scan, at);
    if (extent == VALUE_SEMICOLON)
        return c == ';' && (ends_word(scan, at) || scan_at(scan, at + 1) == ' ');
    return extent == VALUE_PHRASE && c == ' ' &&
           (starts_pair(scan, at + 1, false) || scan_has(scan, at, " # "));
}

static size_t line_end(struct scan *scan, size_t start, enum value_extent extent)
{
    size_t at = start;
    for (; at < scan->size && scan->budget > 0; at++) {
        if (scan->text[at] == '"' && scan_at(scan, at - 1) == '=' &&
            g_ascii_isalnum(scan_at(scan, at + 1)))
            at = closer_after(scan, at + 1, '"'); /* a="b"; c="d" */
        else if (ends_line(scan, start, at, extent))
            break;
    }
    at = MIN(at, scan->size);
    while (at > start && char_in(scan->text[at - 1], extent == VALUE_PHRASE ? " \t," : " \t"))
        at--;
    return at;
}

/* A shell joins 'a'"b"c into one word. */
static size_t quoted_end(const struct scan *scan, size_t start, char quote)
{
    size_t end = closer_after(scan, start, quote);
    for (;;) {
        size_t next = end + 1;
        if (scan_at(scan, next) == '\\' && scan_at(scan, next + 1) == '\'' &&
            scan_at(scan, next + 2) == '\'')
            next += 2;
        const char c = scan_at(scan, next);
        if (g_ascii_isalnum(c) || c == SCAN_OPAQUE)
            return word_end(scan, next);
        if (!is_quote(c) || (quote_ends_word(scan, next) && !is_quote(scan_at(scan, next + 1))) ||
            closer_after(scan, next + 1, c) == scan->size)
            return end;
        end = closer_after(scan, next + 1, c);
    }
}

static struct range quoted_value(struct scan *scan, size_t at)
{
    const char quote = scan->text[at];
    if (scan_at(scan, at + 1) == quote && scan_at(scan, at + 2) == quote) {
        const char *end = memmem(scan->text + at + 3, scan->size - at - 3, scan->text + at, 3);
        return (struct range){ at + 3, end ? (size_t)(end - scan->text) : scan->size,
                               RANGE_SECRET };
    }
    /* In grep "password=" FILE, the quote opens nothing. */
    const char next = scan_at(scan, at + 1);
    if ((is_blank(next) || char_in(next, ",)]};")) && is_open(scan, at, quote))
        return (struct range){ at, at, RANGE_SECRET };
    return (struct range){ at + 1, quoted_end(scan, at + 1, quote), RANGE_SECRET };
}

/* ODBC quotes with braces. Other drivers take them for part of the password. */
static struct range braced_value(struct scan *scan, size_t at)
{
    const size_t closer = closer_after(scan, at + 1, '}');
    const struct range inside = { at + 1, closer, RANGE_SECRET };
    const char next = scan_at(scan, closer + 1);
    if (next == ';' || is_blank(next))
        return inside;
    const size_t end = line_end(scan, closer + 1, VALUE_SEMICOLON);
    return end == closer + 1 ? inside : (struct range){ at, end, RANGE_SECRET };
}

/* An object, a list or a template's {{name}}. A password may start with brackets too. */
static bool opens_structure(struct scan *scan, size_t at)
{
    static const char opening[] =
        "[{[](?:[\\s\"]|\\z|\\{(?:[\\s\"'\\\\}]|[^\\n]{0,256}?\\}\\}))|\\[\\{\\w{1,64}+[:=]";
    struct range match;
    return char_in(scan_at(scan, at), "{[") && scan_match(scan, opening, at, &match);
}

static struct range read_value(struct scan *scan, size_t at, enum value_extent extent)
{
    const char first = scan_at(scan, at);
    const char second = scan_at(scan, at + 1);
    struct range value = { at, at, RANGE_SECRET };
    if (is_quote(first))
        return quoted_value(scan, at);
    if (is_quote(second) && char_in(first, "bruNE$@") && !quote_ends_word(scan, at + 1))
        return quoted_value(scan, at + 1);
    /* An escaped quote is read once it is decoded. A structure's members have their own names. */
    if ((first == '\\' && (is_quote(second) || second == '\\')) || opens_structure(scan, at) ||
        (first == '$' && second == '(' && char_in(scan_at(scan, scan_name_end(scan, at + 2)), " ")))
        return value;
    if (first == '{' && extent == VALUE_SEMICOLON)
        return braced_value(scan, at);
    value.end = extent == VALUE_WORD ? word_end(scan, at) : line_end(scan, at, extent);
    return value;
}

struct range scan_value(struct scan *scan, size_t at, enum value_extent extent)
{
    if (at >= scan->size || scan->budget == 0)
        return (struct range){ scan->size, scan->size, RANGE_SECRET };
    if (scan_has(scan, at, "\\\n"))
        for (at++; at < scan->size && is_blank(scan->text[at]);)
            at++;
    const struct range value = read_value(scan, at, extent);
    scan_spend(scan, at, value.end - at);
    return value;
}
