/* Parses a template file into a document that is safe to store and to quote. */
#include "policy/template.h"

#include "base/text.h"

static json_t *load(const char *text, size_t size, GError **error)
{
    struct bytes file = { (const uint8_t *)text, size };
    text_skip(&file, UTF8_BOM);
    json_error_t problem;
    json_t *document =
        json_loadb((const char *)file.at, file.size, JSON_REJECT_DUPLICATES, &problem);
    if (document)
        return document;
    char *quote = strstr(problem.text, " near '"); /* it may be part of a secret */
    if (quote)
        *quote = '\0';
    const bool undecodable = !g_utf8_validate_len(text, size, NULL);
    fail(error, ERROR_INPUT, "line %d, column %d: %s%s", problem.line, problem.column,
         undecodable ? "the file is not UTF-8" : problem.text,
         text_find(file, "\u00a0")
             ? "; the file has no-break spaces, which JSON allows only inside quotes"
             : "");
    return NULL;
}

/* On finding a secret, leaves its JSON path in `path`. jansson bounds the depth. A redactor will
 * not do: it drops query values without checking them, whereas a template is stored as written. */
static bool find_secret(struct secrets *secrets, json_t *value, GString *path)
{
    const size_t here = path->len;
    size_t position = 0;
    const char *key = NULL;
    json_t *member = NULL;
    json_array_foreach(value, position, member) {
        g_string_append_printf(path, "[%zu]", position);
        if (find_secret(secrets, member, path))
            return true;
        g_string_truncate(path, here);
    }
    json_object_foreach(value, key, member) {
        if (secrets_present(secrets, key))
            return true;
        g_string_append_printf(path, "%s%.60s", here ? "." : "", key);
        if (find_secret(secrets, member, path))
            return true;
        g_string_truncate(path, here);
    }
    return json_is_string(value) && secrets_present(secrets, json_string_value(value));
}

struct template *template_parse(const char *text, size_t size, struct secrets *secrets,
                                GError **error)
{
    if (size > TEMPLATE_MAX_BYTES) {
        fail(error, ERROR_INPUT, "a template may not pass %d MiB", TEMPLATE_MAX_BYTES >> 20);
        return NULL;
    }
    g_autoptr(json_t) document = load(text, size, error);
    if (!document)
        return NULL;
    /* First, because the other checks quote what they refuse. */
    g_autoptr(GString) path = g_string_new("");
    if (secrets && find_secret(secrets, document, path)) {
        fail(error, ERROR_INPUT, "%s: holds what looks like a secret, which the log would keep",
             path->len ? path->str : "top level");
        return NULL;
    }
    return template_from_json(document, error);
}
