#include "base/json/json_scanner.h"

#include "base/bytes.h"
#include "base/json/json_decimal.h"

enum {
    UNIT_ESCAPE_SIZE = sizeof "\\u0000" - 1,
    REPLACEMENT_CHARACTER = 0xFFFD,
};

/* Consumes a \uXXXX escape if one comes next and its code unit is in the range. */
static bool take_unit(struct scanner *scanner, gunichar lowest, gunichar highest, gunichar *unit)
{
    const char *at = scanner->at;
    if (scanner->end - at < UNIT_ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < UNIT_ESCAPE_SIZE; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return false;
        *unit = *unit << 4 | (gunichar)g_ascii_xdigit_value(at[i]);
    }
    if (*unit < lowest || *unit > highest)
        return false;
    scanner->at += UNIT_ESCAPE_SIZE;
    return true;
}

static bool take_escape(struct scanner *scanner, GString *out)
{
    static const char unescaped[256] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };
    gunichar unit = 0;
    gunichar low = 0;
    if (take_unit(scanner, 0xD800, 0xDFFF, &unit)) {
        const bool paired = unit < 0xDC00 && take_unit(scanner, 0xDC00, 0xDFFF, &low);
        g_string_append_unichar(out, paired ? 0x10000 + ((unit & 0x3FF) << 10) + (low & 0x3FF)
                                            : REPLACEMENT_CHARACTER);
    } else if (take_unit(scanner, 0, 0xFFFF, &unit)) {
        g_string_append_unichar(out, unit);
    } else if (scanner->end - scanner->at >= 2 && unescaped[(uint8_t)scanner->at[1]]) {
        put_u8(out, (uint8_t)unescaped[(uint8_t)scanner->at[1]]);
        scanner->at += 2;
    } else {
        return scanner_fail(scanner, "an invalid escape");
    }
    return true;
}

bool scanner_escaped_string(struct scanner *scanner, GString *buffer, struct json_token *token)
{
    g_string_truncate(buffer, 0);
    for (;;) {
        const char *stop = skip_plain(scanner->at, scanner->end);
        put_bytes(buffer, scanner->at, (size_t)(stop - scanner->at));
        scanner->at = stop;
        if (stop == scanner->end)
            return scanner_fail(scanner, "a string that does not end");
        if (*stop == '"')
            break;
        if (*stop == '\0')
            put_u8(buffer, (uint8_t)*scanner->at++);
        else if (*stop != '\\')
            return scanner_fail(scanner, "an unescaped control character");
        else if (!take_escape(scanner, buffer))
            return false;
    }
    scanner->at++;
    *token = (struct json_token){ TOKEN_STRING, buffer->str, buffer->len };
    return true;
}

/* Skips an unquoted literal, up to the next delimiter, and returns its size. */
static size_t take_literal(struct scanner *scanner)
{
    const char *start = scanner->at;
    const char *at = start;
    while (at < scanner->end && *at != ',' && *at != '}' && *at != ']' && !is_json_space(*at))
        at++;
    scanner->at = at;
    return (size_t)(at - start);
}

static bool token_is(const struct json_token *token, const char *word)
{
    return token->size == strlen(word) && memcmp(token->text, word, token->size) == 0;
}

static bool is_number(const struct json_token *token)
{
    struct decimal number;
    if (!decimal_parse(token->text, token->size, &number))
        return false;
    const size_t first = number.negative;
    return token->text[first] != '0' || token->size == first + 1 ||
           !g_ascii_isdigit(token->text[first + 1]);
}

bool scanner_unquoted(struct scanner *scanner, struct json_token *token)
{
    *token = (struct json_token){ .text = scanner->at };
    if (scanner_take(scanner, '[')) {
        token->type = TOKEN_ARRAY;
        return true;
    }
    if (scanner_take(scanner, '{')) {
        token->type = TOKEN_OBJECT;
        return true;
    }
    token->size = take_literal(scanner);
    if (is_number(token))
        token->type = TOKEN_NUMBER;
    else if (token_is(token, "true") || token_is(token, "false"))
        token->type = TOKEN_BOOLEAN;
    else if (token_is(token, "null"))
        *token = (struct json_token){ TOKEN_NULL, "", 0 };
    else
        return scanner_fail(scanner, "an invalid value");
    return true;
}

/* The closing quote of the string that `at` is in, or `end`. */
static const char *find_closing_quote(const char *at, const char *end)
{
    while ((at = skip_plain(at, end)) < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

bool scanner_skip_value(struct scanner *scanner)
{
    const char first = scanner_peek(scanner);
    if (first != '"' && first != '[' && first != '{')
        return take_literal(scanner) > 0 || scanner_fail(scanner, "a missing value");

    size_t depth = 0;
    for (const char *at = scanner->at; at < scanner->end; at++) {
        if (*at == '"') {
            at = find_closing_quote(at + 1, scanner->end);
            if (at == scanner->end)
                break;
        } else if (*at == '[' || *at == '{') {
            depth++;
        } else if (*at == ']' || *at == '}') {
            depth--;
        }
        if (depth == 0) {
            scanner->at = at + 1;
            return true;
        }
    }
    scanner->at = scanner->end;
    return scanner_fail(scanner, "a value that does not end");
}
