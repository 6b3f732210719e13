#include "base/json/json_strict.h"

#include "base/hash_table.h"
#include "base/json/json_scanner.h"

#include <math.h>

enum {
    DEPTH_MAX = 2048
};

struct check {
    struct scanner scanner;
    GString *buffer;
    json_string_visitor *visit;
    void *context;
    bool repeats_key;
};

static bool check_value(struct check *check, unsigned depth);

static bool check_array(struct check *check, unsigned depth)
{
    if (scanner_take(&check->scanner, ']'))
        return true;
    do {
        if (!check_value(check, depth + 1))
            return false;
    } while (scanner_take(&check->scanner, ','));
    return scanner_take(&check->scanner, ']');
}

/* Parsers that keep keys as C strings would end one at a NUL. */
static bool check_key(struct check *check, GHashTable *seen)
{
    struct json_token key;
    if (!scanner_token(&check->scanner, check->buffer, &key) || key.type != TOKEN_STRING ||
        memchr(key.text, '\0', key.size))
        return false;
    check->repeats_key = !g_hash_table_add(seen, g_strndup(key.text, key.size));
    return !check->repeats_key && scanner_take(&check->scanner, ':');
}

static bool check_object(struct check *check, unsigned depth)
{
    if (scanner_take(&check->scanner, '}'))
        return true;
    g_autoptr(GHashTable) seen = string_map_new(g_free, NULL);
    do {
        if (!check_key(check, seen) || !check_value(check, depth + 1))
            return false;
    } while (scanner_take(&check->scanner, ','));
    return scanner_take(&check->scanner, '}');
}

static bool fits_a_double(struct json_token number)
{
    g_autofree char *digits = g_strndup(number.text, number.size);
    return isfinite(g_ascii_strtod(digits, NULL));
}

static bool check_value(struct check *check, unsigned depth)
{
    struct json_token token;
    if (depth > DEPTH_MAX || !scanner_token(&check->scanner, check->buffer, &token))
        return false;
    if (token.type == TOKEN_ARRAY)
        return check_array(check, depth);
    if (token.type == TOKEN_OBJECT)
        return check_object(check, depth);
    if (token.type == TOKEN_STRING && check->visit)
        check->visit((struct bytes){ (const uint8_t *)token.text, token.size }, check->context);
    return token.type != TOKEN_NUMBER || fits_a_double(token);
}

bool json_check_strict(struct bytes text, json_string_visitor *visit, void *context, GError **error)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct check check = { scanner_over(text), buffer, visit, context, false };
    const bool is_value =
        g_utf8_validate_len(check.scanner.at, text.size, NULL) && check_value(&check, 1);
    if (is_value && scanner_peek(&check.scanner) == '\0')
        return true;
    return fail(error, ERROR_INPUT,
                check.repeats_key ? "it repeats a key" : "it is not well-formed JSON");
}

struct folded_keys {
    GHashTable *seen;
    bool repeats;
};

static void add_folded_key(struct bytes name, struct node value G_GNUC_UNUSED, void *context)
{
    struct folded_keys *keys = context;
    keys->repeats |=
        !g_hash_table_add(keys->seen, g_utf8_casefold((const char *)name.at, (gssize)name.size));
}

bool json_keys_differ_by_case(struct node object)
{
    g_autoptr(GHashTable) seen = string_map_new(g_free, NULL);
    struct folded_keys keys = { .seen = seen };
    node_visit_members(object, add_folded_key, &keys);
    return keys.repeats;
}
