#include "event/ambiguity.h"

#include "base/text.h"

#include <arpa/inet.h>

static struct bytes text_at(const char *text, size_t size)
{
    return (struct bytes){ (const uint8_t *)text, size };
}

static bool has_any(struct bytes text, const char *characters)
{
    for (; *characters && text.size > 0; characters++)
        if (memchr(text.at, *characters, text.size))
            return true;
    return false;
}

bool scheme_is_web(const char *scheme, size_t size)
{
    static const char *const schemes[] = { "https", "http", "wss", "ws", "ftp" };
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        if (size == strlen(schemes[i]) && memcmp(scheme, schemes[i], size) == 0)
            return true;
    return false;
}

bool text_may_be_url(const char *text)
{
    char start[sizeof "https:"] = { 0 };
    while (*text && (uint8_t)*text <= ' ')
        text++;
    for (size_t size = 0; *text && size < sizeof start - 1; text++)
        if (*text != '\t' && *text != '\r' && *text != '\n')
            start[size++] = g_ascii_tolower(*text);
    const char *colon = strchr(start, ':');
    return strspn(start, "/\\") >= 2 || g_str_has_prefix(start, "file:") ||
           (colon && scheme_is_web(start, (size_t)(colon - start)));
}

/* White space ends an authority for some clients, and others first map a wide slash to /. */
static bool has_hidden_delimiter(const char *text, size_t size)
{
    for (const char *at = text; at < text + size; at = g_utf8_next_char(at)) {
        gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
        const gunichar c = g_utf8_get_char(at);
        const size_t count = g_unichar_fully_decompose(c, true, parts, G_N_ELEMENTS(parts));
        for (size_t i = 0; i < count; i++)
            if (parts[i] <= ' ' || parts[i] == 0xFFFD ||
                (c >= 0x80 && parts[i] < 0x80 && strchr("/\\?#@", (int)parts[i])))
                return true;
    }
    return false;
}

/* A password with a bare / ? or # in it also reads as a port. A database's client has no use for a
 * port that starts with a letter, but others take +80 or 8_0, or go on without a port. */
static bool password_may_be_port(struct bytes password, bool is_web)
{
    return has_any(password, "/?#") &&
           (is_web || !g_ascii_isalpha(password.at[0]) || has_any(password, ","));
}

bool user_info_is_ambiguous(const char *text, size_t size, bool is_web)
{
    const struct bytes all = text_at(text, size);
    struct bytes after_at = all;
    const struct bytes before_at = text_take_until(&after_at, "@");
    struct bytes password = all;
    const struct bytes user = text_take_until(&password, ":");
    struct bytes parameters = password;
    const struct bytes port = text_take_until(&parameters, ";");
    /* JDBC drivers end HOST or HOST:PORT at a semicolon, and take a list of hosts. */
    if (has_any(all, "\\") || has_any(user, ";") || has_any(after_at, ",") ||
        (has_any(parameters, "=") && text_has_only(port, G_CSET_DIGITS)) ||
        password_may_be_port(password, is_web))
        return true;
    /* Some clients take the first @, which only matters if a host could follow it. */
    const bool has_other_host =
        before_at.size < size && (before_at.size <= user.size || has_any(after_at, ".:["));
    return is_web && (has_other_host || has_hidden_delimiter(text, size));
}

static bool is_address(int family, const char *text, size_t size)
{
    char copy[INET6_ADDRSTRLEN];
    struct in6_addr address;
    if (size >= sizeof copy)
        return false;
    memcpy(copy, text, size);
    copy[size] = '\0';
    return inet_pton(family, copy, &address) == 1;
}

bool host_is_ambiguous(const char *host, size_t size)
{
    if (size > 2 && host[0] == '[' && host[size - 1] == ']')
        return !is_address(AF_INET6, host + 1, size - 2);
    size_t label = 0;
    for (size_t i = 0; i < size; i++) {
        if (host[i] == '.')
            label = i + 1 < size ? i + 1 : label;
        else if (!g_ascii_isalnum(host[i]) && host[i] != '-' && host[i] != '_' && host[i] != '*')
            return true;
    }
    if (size == 0 || !g_ascii_isdigit(host[label]))
        return size == 0;
    /* 127.1, 0x7f.0.0.1 and 010.0.0.1 are names to some, and various addresses to others. */
    const struct bytes last = text_at(host + label, size - label);
    return (text_has_only(last, G_CSET_DIGITS ".") || text_starts(last, "0x")) &&
           !memchr(host, '*', size) && !is_address(AF_INET, host, size);
}

/* What some servers take for a dot, a slash or the end: overlong UTF-8, wide forms and %u escapes.
 * U+FFFD is how a NUL is stored. */
static const struct {
    const char *spelling, *meaning;
} other_spellings[] = {
    { "\xc0\xae", "." }, { "\xe0\x80\xae", "." }, { "\uff0e", "." }, { "\u2024", "." },
    { "\ufe52", "." },   { "\u2025", ".." },      { "%u002e", "." }, { "\xc0\xaf", "/" },
    { "\xc1\x9c", "/" }, { "\xe0\x80\xaf", "/" }, { "\uff0f", "/" }, { "\uff3c", "/" },
    { "%u002f", "/" },   { "%u005c", "/" },       { "\ufffd", ";" },
};

/* Appends a byte, and decodes whatever it completes, however often that was encoded. */
static void put_decoded(GString *out, char c)
{
    for (; out->len >= 2 && out->str[out->len - 2] == '%'; g_string_truncate(out, out->len - 2)) {
        const int high = g_ascii_xdigit_value(out->str[out->len - 1]);
        if (high < 0 || !g_ascii_isxdigit(c))
            break;
        c = (char)(high * 16 + g_ascii_xdigit_value(c));
    }
    if (c == '\0' || c == '?' || c == '#')
        c = ';';
    if ((uint8_t)c <= ' ')
        return;
    put_u8(out, c == '\\' ? '/' : (uint8_t)g_ascii_tolower(c));
    for (size_t i = 0; i < G_N_ELEMENTS(other_spellings); i++) {
        const size_t size = strlen(other_spellings[i].spelling);
        if (out->len >= size && out->str[out->len - 1] == other_spellings[i].spelling[size - 1] &&
            memcmp(out->str + out->len - size, other_spellings[i].spelling, size) == 0)
            g_string_append(g_string_truncate(out, out->len - size), other_spellings[i].meaning);
    }
}

enum segment {
    SEGMENT_PLAIN,
    SEGMENT_UNCOUNTABLE, /* some servers see no segment here, or several */
    SEGMENT_HIDDEN_DOTS,
};

static enum segment classify(struct bytes segment, GString *decoded)
{
    g_string_truncate(decoded, 0);
    for (size_t i = 0; i < segment.size; i++)
        put_decoded(decoded, (char)segment.at[i]);
    for (struct bytes rest = bytes_of(decoded); rest.size > 0;) {
        struct bytes piece = text_take_until(&rest, "/");
        if (text_is(text_take_until(&piece, ";"), ".."))
            return SEGMENT_HIDDEN_DOTS;
    }
    if (g_str_equal(decoded->str, "."))
        return SEGMENT_HIDDEN_DOTS;
    return decoded->len == 0 || strpbrk(decoded->str, "/;") ? SEGMENT_UNCOUNTABLE : SEGMENT_PLAIN;
}

/* Whether a byte, with the one before it, could be part of a dot segment in some spelling. */
static inline uint8_t may_spell_dots(char previous, char c)
{
    return (uint8_t)((c == '%') | ((int8_t)c <= ' ') | ((c == '.') & (previous == '.')));
}

/* Every resource passes here, so the compiler is given blocks that it can test at once. */
bool path_may_be_ambiguous(const char *path, size_t size)
{
    enum {
        BLOCK = 16
    };
    uint8_t found = size > 0 ? may_spell_dots('/', path[0]) : 0;
    for (size_t at = 1; size <= BLOCK && at < size; at++)
        found |= may_spell_dots(path[at - 1], path[at]);
    for (size_t at = 0; size > BLOCK && at + 1 < size; at += BLOCK) {
        const char *block = path + MIN(at, size - BLOCK - 1);
        for (size_t i = 0; i < BLOCK; i++)
            found |= may_spell_dots(block[i], block[i + 1]);
    }
    return found;
}

bool path_is_ambiguous(const char *path, size_t size, bool resolves_dots)
{
    if (!path_may_be_ambiguous(path, size))
        return false;
    g_autoptr(GString) decoded = g_string_new(NULL);
    struct bytes rest = text_at(path, size);
    text_skip(&rest, "/");
    for (bool is_countable = resolves_dots; rest.size > 0;) {
        const struct bytes segment = text_take_until(&rest, "/");
        if (text_is(segment, "..") && !is_countable)
            return true;
        if (text_is(segment, "..") || text_is(segment, "."))
            continue;
        const enum segment kind = classify(segment, decoded);
        if (kind == SEGMENT_HIDDEN_DOTS)
            return true;
        is_countable &= kind == SEGMENT_PLAIN;
    }
    return false;
}
