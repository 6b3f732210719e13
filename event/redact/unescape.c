#include "event/redact/unescape.h"

#include "base/text.h"

enum {
    ESC = 0x1b,
    COLOUR_CODE_MAX_BYTES = 64,
};

/* `size` is 0 if there is no escape here. */
struct escape {
    size_t size;
    char decoded[6];
    size_t decoded_size;
};

static struct escape as_byte(size_t size, uint32_t byte)
{
    return (struct escape){ size, { (char)byte }, 1 };
}

static bool is_invisible(gunichar c)
{
    return c == 0xAD || (c >= 0x200B && c <= 0x200F) || c == 0x2060 || c == 0xFEFF;
}

/* The ASCII character that this one looks like, or itself. */
static gunichar look_alike(gunichar c)
{
    if (c >= 0xFF01 && c <= 0xFF5E)
        return c - 0xFF01 + '!';
    if (c == 0xA0 || c == 0x202F || c == 0x3000)
        return ' ';
    if (c == 0x2018 || c == 0x2019)
        return '\'';
    return c == 0x201C || c == 0x201D ? '"' : c;
}

static struct escape as_character(size_t size, gunichar c)
{
    struct escape escape = { .size = c <= 0x10FFFF ? size : 0 };
    if (escape.size > 0 && !is_invisible(c))
        escape.decoded_size = (size_t)g_unichar_to_utf8(look_alike(c), escape.decoded);
    return escape;
}

/* Reads up to `most` digits from `at` on, and returns how many there were. */
static size_t read_digits(struct bytes text, size_t at, size_t most, int base, uint32_t *value)
{
    size_t count = 0;
    for (*value = 0; count < most && at + count < text.size; count++) {
        const int digit = g_ascii_xdigit_value((char)text.at[at + count]);
        if (digit < 0 || digit >= base)
            break;
        *value = *value * (uint32_t)base + (uint32_t)digit;
    }
    return count;
}

/* Escaping % again and again adds little, so a long chain of 25s takes only one layer. */
static struct escape percent_escape(struct bytes text)
{
    uint32_t value = 0;
    if (read_digits(text, 1, 2, 16, &value) < 2)
        return (struct escape){ 0 };
    struct bytes rest = { text.at + 3, text.size - 3 };
    if (value == '%' && text_starts(rest, "252525"))
        while (text_skip(&rest, "25"))
            ;
    return as_byte(text.size - rest.size, value);
}

static struct escape unicode_escape(struct bytes text)
{
    uint32_t high = 0;
    uint32_t low = 0;
    if (read_digits(text, 2, 4, 16, &high) < 4)
        return (struct escape){ 0 };
    if (high >> 10 == 0xD800 >> 10 && read_digits(text, 8, 4, 16, &low) == 4 &&
        text.at[6] == '\\' && text.at[7] == 'u' && low >> 10 == 0xDC00 >> 10)
        return as_character(12, 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF));
    return as_character(6, high);
}

static struct escape backslash_escape(struct bytes text)
{
    static const char letters[] = "nrtfvbe";
    static const char controls[] = "\n\r\t\f\v\b\x1b";
    const char next = text.size > 1 ? (char)text.at[1] : '\0';
    const char *letter = next ? strchr(letters, next) : NULL;
    uint32_t value = 0;
    if (letter)
        return as_byte(2, (uint8_t)controls[letter - letters]);
    if (next == 'u')
        return unicode_escape(text);
    if (next == 'x' && read_digits(text, 2, 2, 16, &value) == 2)
        return as_byte(4, value);
    if (read_digits(text, 1, 3, 8, &value) == 3 && value <= UINT8_MAX)
        return as_byte(4, value);
    return g_ascii_ispunct(next) || next == ' ' ? as_byte(2, (uint8_t)next) : (struct escape){ 0 };
}

static struct escape entity(struct bytes text)
{
    static const struct {
        const char *name;
        char meaning;
    } names[] = {
        { "quot;", '"' }, { "apos;", '\'' },  { "lt;", '<' },     { "gt;", '>' },
        { "nbsp;", ' ' }, { "equals;", '=' }, { "colon;", ':' },  { "commat;", '@' },
        { "sol;", '/' },  { "quest;", '?' },  { "lowbar;", '_' },
    };
    struct bytes rest = { text.at + 1, text.size - 1 };
    while (text_skip(&rest, "amp;"))
        ;
    const size_t at = text.size - rest.size;
    for (size_t i = 0; rest.size > 0 && i < G_N_ELEMENTS(names); i++)
        if (rest.at[0] == (uint8_t)names[i].name[0] && text_starts(rest, names[i].name))
            return as_byte(at + strlen(names[i].name), (uint8_t)names[i].meaning);
    if (text_skip(&rest, "#")) {
        const int base = text_skip(&rest, "x") || text_skip(&rest, "X") ? 16 : 10;
        uint32_t value = 0;
        const size_t digits = read_digits(rest, 0, 7, base, &value);
        if (digits > 0 && digits < rest.size && rest.at[digits] == ';')
            return as_character(text.size - rest.size + digits + 1, value);
    }
    return at > 1 ? as_byte(at, '&') : (struct escape){ 0 };
}

/* ESC [ 1 ; 32 m and other control sequences, and the ESC ( B that terminfo puts before them. */
static struct escape colour_code(struct bytes text)
{
    if (text_starts(text, "\x1b(B"))
        return (struct escape){ .size = 3 };
    if (!text_starts(text, "\x1b["))
        return (struct escape){ 0 };
    for (size_t at = 2; at < MIN(text.size, COLOUR_CODE_MAX_BYTES); at++)
        if (text.at[at] < '0' || text.at[at] > '?')
            return (struct escape){ .size = g_ascii_isalpha(text.at[at]) ? at + 1 : 0 };
    return (struct escape){ 0 };
}

static struct escape unusual_character(struct bytes text)
{
    const gunichar c = g_utf8_get_char_validated((const char *)text.at, (gssize)MIN(text.size, 3));
    if (!is_invisible(c) && look_alike(c) == c)
        return (struct escape){ 0 };
    return as_character((size_t)g_utf8_skip[text.at[0]], c);
}

/* Finds the first escape at or after `*at`, and leaves `*at` there or at the end. */
static struct escape next_escape(struct bytes text, size_t *at)
{
    static struct escape (*const readers[UINT8_MAX + 1])(struct bytes) = {
        ['%'] = percent_escape,     ['\\'] = backslash_escape,  ['&'] = entity,
        [ESC] = colour_code,        [0xC2] = unusual_character, [0xE2] = unusual_character,
        [0xE3] = unusual_character, [0xEF] = unusual_character,
    };
    for (size_t here = *at; here < text.size; here++) {
        if (!readers[text.at[here]])
            continue;
        const struct escape escape =
            readers[text.at[here]]((struct bytes){ text.at + here, text.size - here });
        *at = here;
        if (escape.size > 0)
            return escape;
    }
    *at = text.size;
    return (struct escape){ 0 };
}

bool unescape_append(GString *out, struct bytes text)
{
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        const struct escape escape = next_escape(text, &at);
        if (escape.size == 0 && copied == 0)
            break;
        put_bytes(out, text.at + copied, at - copied);
        put_bytes(out, escape.decoded, escape.decoded_size);
        copied = at += escape.size;
    }
    return copied > 0;
}

void unescape_locate(struct bytes text, uint32_t *origins, uint32_t *ends)
{
    for (size_t at = 0; at < text.size;) {
        size_t plain = at;
        const struct escape escape = next_escape(text, &at);
        for (; plain < at; plain++) {
            *origins++ = (uint32_t)plain;
            *ends++ = (uint32_t)plain + 1;
        }
        for (size_t i = 0; i < escape.decoded_size; i++) {
            *origins++ = (uint32_t)at;
            *ends++ = (uint32_t)(at + escape.size);
        }
        at += escape.size;
    }
}

void unescape_fully(GString *text)
{
    g_autoptr(GString) decoded = g_string_new(NULL);
    for (int layer = 0; layer < UNESCAPE_MAX_LAYERS; layer++) {
        if (!unescape_append(g_string_truncate(decoded, 0), bytes_of(text)))
            return;
        put_bytes(g_string_truncate(text, 0), decoded->str, decoded->len);
    }
}
