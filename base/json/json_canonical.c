/* A value is its token's type and content. That of an object is a hash of its sorted members, so
 * that no byte is copied once for each level above it. */
#include "base/json/json_canonical.h"

#include "base/json/json_scanner.h"

enum {
    TEXT_MAX = 1 << 20, /* the members of a larger one would take too much memory */
    DEPTH_MAX = 256,
};

struct member {
    char *folded_key;
    GString *form;
};

struct reader {
    struct scanner scanner;
    GString *buffer;
};

static bool put_value(GString *out, struct reader *reader, unsigned depth);

static void clear_member(void *data)
{
    struct member *member = data;
    g_free(member->folded_key);
    g_string_free(member->form, true);
}

static int compare_members(const void *left, const void *right)
{
    return strcmp(((const struct member *)left)->folded_key,
                  ((const struct member *)right)->folded_key);
}

/* Every lone surrogate is decoded as U+FFFD, so a string with that counts as it was written. */
static bool put_token(GString *out, struct reader *reader, struct json_token *token)
{
    scanner_peek(&reader->scanner);
    const char *start = reader->scanner.at;
    if (!scanner_token(&reader->scanner, reader->buffer, token))
        return false;
    if (token->type != TOKEN_STRING ||
        memmem(token->text, token->size, "\ufffd", strlen("\ufffd"))) {
        put_blob(g_string_append_c(out, 'w'), start, (size_t)(reader->scanner.at - start));
    } else {
        put_blob(g_string_append_c(out, 's'), token->text, token->size);
    }
    return true;
}

static bool take_member(GArray *members, struct reader *reader, unsigned depth)
{
    g_autoptr(GString) form = g_string_new(NULL);
    struct json_token key;
    if (!put_token(form, reader, &key) || key.type != TOKEN_STRING)
        return false;
    g_autofree char *valid = g_utf8_make_valid(key.text, (gssize)key.size);
    if (!scanner_take(&reader->scanner, ':') || !put_value(form, reader, depth))
        return false;
    const struct member member = { g_utf8_casefold(valid, -1), g_steal_pointer(&form) };
    g_array_append_val(members, member);
    return true;
}

/* The sort is stable, since the last of two keys that a reader takes for one may win. */
static bool put_members(GString *out, struct reader *reader, unsigned depth)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));
    g_array_set_clear_func(members, clear_member);
    while (!scanner_take(&reader->scanner, '}'))
        if ((members->len > 0 && !scanner_take(&reader->scanner, ',')) ||
            !take_member(members, reader, depth))
            return false;
    g_array_sort(members, compare_members);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < members->len; i++) {
        const GString *form = g_array_index(members, struct member, i).form;
        g_checksum_update(hash, (const guchar *)form->str, (gssize)form->len);
    }
    g_string_append(out, g_checksum_get_string(hash));
    return true;
}

static bool put_elements(GString *out, struct reader *reader, unsigned depth)
{
    for (bool is_first = true; !scanner_take(&reader->scanner, ']'); is_first = false)
        if ((!is_first && !scanner_take(&reader->scanner, ',')) || !put_value(out, reader, depth))
            return false;
    put_u8(out, ']');
    return true;
}

static bool put_value(GString *out, struct reader *reader, unsigned depth)
{
    struct json_token token;
    if (depth == DEPTH_MAX || !put_token(out, reader, &token))
        return false;
    if (token.type == TOKEN_OBJECT)
        return put_members(out, reader, depth + 1);
    return token.type != TOKEN_ARRAY || put_elements(out, reader, depth + 1);
}

void json_put_canonical(GString *out, struct bytes text)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct reader reader = { scanner_over(text), buffer };
    const size_t start = out->len;
    const bool is_value = text.size <= TEXT_MAX && put_value(out, &reader, 0);
    scanner_peek(&reader.scanner);
    if (!is_value || reader.scanner.at != reader.scanner.end)
        put_bytes(g_string_append_c(g_string_truncate(out, start), '!'), text.at, text.size);
}
