#include "collector/remote_query.h"

#include "base/hash_table.h"
#include "base/text.h"
#include "query/filter/where.h"

bool remote_query_allows_command(const char *name)
{
    static const char *const commands[] = { "approvals", "behalf", "query", "resource",
                                            "task",      "tasks",  NULL };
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
        fail(error, ERROR_USAGE,
             "a query starts with approvals, behalf, query, resource, task or tasks");
    else
        return g_steal_pointer(&words);
    return NULL;
}

/* Whether a word starts with a flag whose value names nobody. Each of these takes a value. */
static bool is_impersonal_flag(const char *word)
{
    struct bytes name = text_of(word);
    return text_skip(&name, "--") && text_is_one_of(text_take_until(&name, "="),
                                                    "color component count-by decision effect "
                                                    "fields format kind limit outcome since until");
}

static bool may_await_value(const char *word)
{
    return word[0] == '-' && !strchr(word, '=');
}

/* Where a word can be read in two ways, it counts, so no order of flags hides a name. */
static bool is_surely_impersonal(char *const *words, size_t position)
{
    const size_t flag = g_str_has_prefix(words[position], "--") ? position : position - 1;
    return flag > 0 && !may_await_value(words[flag - 1]) && is_impersonal_flag(words[flag]) &&
           (flag == position || may_await_value(words[flag]));
}

/* A mail address also counts alone, as in mailto:alice@example.com or /users/alice%40example.com.
 */
static void add_subject(GHashTable *subjects, const GRegex *address, const char *value)
{
    if (!*value)
        return;
    g_hash_table_add(subjects, g_strdup(value));
    if (strpbrk(value, "=<>") && *where_value(value))
        g_hash_table_add(subjects, g_strdup(where_value(value)));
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
    bool flags_may_have_ended = false;
    for (size_t i = 1; words[i]; i++) {
        const char *word = words[i], *equals = strchr(word, '=');
        const bool looks_like_flag = g_str_has_prefix(word, "--");
        if (!flags_may_have_ended && is_surely_impersonal(words, i))
            continue;
        if (looks_like_flag && equals)
            add_subject(subjects, address, equals + 1);
        if (!looks_like_flag || flags_may_have_ended || may_await_value(words[i - 1]))
            add_subject(subjects, address, word);
        flags_may_have_ended |= g_str_equal(word, "--");
    }
    return subjects;
}

void frame_append(GString *out, enum frame_type type, const void *content, size_t size)
{
    put_u8(out, (uint8_t)type);
    put_le32(out, (uint32_t)size);
    put_bytes(out, content, size);
}
