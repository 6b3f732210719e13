#include "collector/remote_query.h"

bool remote_query_allows_command(const char *name)
{
    static const char *const commands[] = { "behalf", "query", "resource", "task", "tasks", NULL };
    return g_strv_contains(commands, name);
}

bool remote_query_allows_flag(const char *name)
{
    static const char *const flags[] = {
        "actor",   "changes", "color",  "component", "count-by", "csv",   "decision",
        "effect",  "fields",  "html",   "json",      "kind",     "limit", "operation",
        "outcome", "since",   "source", "principal", "resource", "task",  "template",
        "tenant",  "format",  "then",   "until",     "where",    NULL,
    };
    return g_strv_contains(flags, name);
}

char **remote_query_words(const json_t *query, GError **error)
{
    g_auto(GStrv) words = g_new0(char *, json_array_size(query) + 1);
    size_t i = 0;
    const json_t *word = NULL;
    json_array_foreach(query, i, word) {
        if (!json_is_string(word))
            break;
        words[i] = g_strdup(json_string_value(word));
    }
    if (!words[0] || i < json_array_size(query))
        fail(error, ERROR_USAGE, "a query is a JSON array of a command's words");
    else if (!remote_query_allows_command(words[0]))
        fail(error, ERROR_USAGE, "a query starts with behalf, query, resource, task or tasks");
    else
        return g_steal_pointer(&words);
    return NULL;
}

void frame_append(GString *out, enum frame_type type, const void *content, size_t size)
{
    put_u8(out, (uint8_t)type);
    put_le32(out, (uint32_t)size);
    put_bytes(out, content, size);
}
