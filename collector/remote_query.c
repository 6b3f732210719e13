#include "collector/remote_query.h"

#include "base/hash_table.h"
#include "query/filter/where.h"

bool remote_query_allows_command(const char *name)
{
    static const char *const commands[] = { "behalf", "query", "resource", "task", "tasks", NULL };
    return g_strv_contains(commands, name);
}

bool remote_query_allows_flag(const char *name)
{
    static const char *const flags[] = {
        "actor",   "changes", "color",  "component", "count-by", "csv",     "decision",
        "effect",  "fields",  "html",   "json",      "kind",     "limit",   "operation",
        "outcome", "since",   "source", "principal", "resource", "task",    "template",
        "tenant",  "format",  "then",   "until",     "where",    "subject", NULL,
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

static bool is_switch(const char *flag)
{
    return g_strv_contains((const char *const[]){ "changes", "csv", "json", NULL }, flag);
}

/* An operand has no flag. */
static bool may_name_subject(const char *flag)
{
    static const char *const others[] = {
        "color", "component", "count-by", "decision", "effect", "fields", "format", "html",
        "kind",  "limit",     "outcome",  "since",    "then",   "until",  NULL,
    };
    return !flag || !g_strv_contains(others, flag);
}

/* A mail address also counts alone, as in mailto:alice@example.com or /users/alice%40example.com.
 */
static void add_subject(GHashTable *subjects, const GRegex *address, const char *flag,
                        const char *value)
{
    if (g_strcmp0(flag, "where") == 0 && strpbrk(value, "=<>"))
        value = where_value(value);
    if (!*value || !may_name_subject(flag))
        return;
    g_hash_table_add(subjects, g_strdup(value));
    g_autofree char *decoded = g_uri_unescape_string(value, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(address, decoded && g_utf8_validate(decoded, -1, NULL) ? decoded : value, 0,
                  &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        g_hash_table_add(subjects, g_match_info_fetch(match, 0));
}

GHashTable *remote_query_subjects(char *const *words)
{
    GHashTable *subjects = string_map_new(g_free, NULL);
    g_autoptr(GRegex) address =
        g_regex_new("(?<![\\w.+'-])[\\w.+'-]++@[\\w-]++(?:\\.[\\w-]++)*+", 0, 0, NULL);
    bool flags_ended = false;
    for (words++; *words; words++) {
        if (flags_ended || !g_str_has_prefix(*words, "--")) {
            add_subject(subjects, address, NULL, *words);
            continue;
        }
        g_autofree char *flag = g_strndup(*words + 2, strcspn(*words + 2, "="));
        const char *equals = strchr(*words, '=');
        flags_ended = g_str_equal(*words, "--");
        if (equals)
            add_subject(subjects, address, flag, equals + 1);
        else if (!flags_ended && !is_switch(flag) && words[1])
            add_subject(subjects, address, flag, *++words);
    }
    return subjects;
}

void frame_append(GString *out, enum frame_type type, const void *content, size_t size)
{
    put_u8(out, (uint8_t)type);
    put_le32(out, (uint32_t)size);
    put_bytes(out, content, size);
}
