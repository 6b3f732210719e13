#include "base/ini.h"

#include "base/duration.h"
#include "base/suggest.h"

#include <string.h>

struct reader {
    const char *path;
    const struct ini_section *sections;
    void *root;
    GPtrArray *owned;
    GHashTable *seen; /* headings, and the keys under each */

    const char *heading; /* NULL before the first */
    const struct ini_section *section;
    void *target;
};

static void *keep(const struct reader *reader, void *memory)
{
    g_ptr_array_add(reader->owned, memory);
    return memory;
}

static bool read_path(const struct reader *reader, const char *text, const char **value,
                      GError **error)
{
    if (text[strcspn(text, ":/")] == ':')
        return fail(error, ERROR_USAGE, "a path on this machine, not a URL or HOST:PATH");
    if (strchr("~$%\"'", text[0]))
        return fail(error, ERROR_USAGE, "a path as it is, without quotes, ~ or variables");
    g_autofree char *file = g_canonicalize_filename(reader->path, NULL);
    g_autofree char *directory = g_path_get_dirname(file);
    *value = keep(reader, g_canonicalize_filename(text, directory));
    return true;
}

static const char *const *read_list(const struct reader *reader, const char *text)
{
    char **items = keep(reader, g_strsplit(text, ";", -1));
    size_t count = 0;
    for (char **item = items; *item; item++)
        if (*g_strstrip(keep(reader, *item)) != '\0')
            items[count++] = *item;
    items[count] = NULL;
    return (const char *const *)items;
}

static bool read_boolean(const char *text, bool *value, GError **error)
{
    *value = g_ascii_strcasecmp(text, "true") == 0;
    return *value || g_ascii_strcasecmp(text, "false") == 0 ||
           fail(error, ERROR_USAGE, "true or false");
}

static bool read_count(const char *text, unsigned *value, GError **error)
{
    guint64 count = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &count, NULL))
        return fail(error, ERROR_USAGE, "a number above 0");
    *value = (unsigned)count;
    return true;
}

bool ini_parse_size(const char *text, size_t *value, GError **error)
{
    static const char *const units[] = { "", "KiB", "MiB", "GiB" };
    char *unit = NULL;
    const guint64 count = g_ascii_strtoull(text, &unit, 10);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i]) == 0 && g_ascii_isdigit(text[0]) && count > 0 &&
            count <= G_MAXSSIZE && g_size_checked_mul(value, count, (size_t)1 << (10 * i)))
            return true;
    return fail(error, ERROR_USAGE, "a size such as 4096, 16 KiB or 64 MiB");
}

static bool read_duration(const char *text, int64_t *value, GError **error)
{
    return (duration_parse(text, value) && *value > 0) ||
           fail(error, ERROR_USAGE, "a duration such as 90s, 15min, 2h, 7d, 6mo or 1y");
}

static bool read_seconds(const char *text, unsigned *value, GError **error)
{
    int64_t span = 0;
    if (!read_duration(text, &span, error))
        return false;
    *value = (unsigned)MIN(span / G_TIME_SPAN_SECOND, G_MAXINT);
    return true;
}

/* The error says what was expected. */
static bool read_value(const struct reader *reader, const struct ini_key *key, const char *text,
                       GError **error)
{
    void *value = G_STRUCT_MEMBER_P(reader->target, key->offset);
    switch (key->type) {
    case INI_TEXT:
        *(const char **)value = keep(reader, g_strdup(text));
        break;
    case INI_PATH:
        return read_path(reader, text, value, error);
    case INI_LIST:
        *(const char *const **)value = read_list(reader, text);
        break;
    case INI_SWITCH:
        return read_boolean(text, value, error);
    case INI_COUNT:
        return read_count(text, value, error);
    case INI_SIZE:
        return ini_parse_size(text, value, error);
    case INI_DURATION:
    case INI_RETENTION:
        return read_duration(text, value, error);
    case INI_SECONDS:
        return read_seconds(text, value, error);
    }
    return true;
}

static const struct ini_key *find_key(const struct reader *reader, const char *name, GError **error)
{
    struct suggestion suggestion = { .typed = name };
    for (const struct ini_key *key = reader->section->keys; key->name; key++) {
        if (g_str_equal(key->name, name))
            return key;
        suggestion_offer(&suggestion, key->name);
    }
    for (const char *const *key = reader->section->repeating; key && *key; key++)
        suggestion_offer(&suggestion, *key);
    g_autofree char *hint = suggestion_phrase(&suggestion);
    fail(error, ERROR_USAGE, "unknown key \"%s\" in [%s]%s", name, reader->heading, hint);
    return NULL;
}

static bool set_key(const struct reader *reader, const char *name, const char *text, GError **error)
{
    if (!reader->section)
        return fail(error, ERROR_USAGE, "\"%s\" comes before any [section]", name);
    if (strstr(text, " #") || strstr(text, "\t#"))
        return fail(error, ERROR_USAGE, "a comment needs a line of its own");
    if (reader->section->repeating && g_strv_contains(reader->section->repeating, name))
        return reader->section->take(reader->target, name, text, error);
    const struct ini_key *key = find_key(reader, name, error);
    if (!key)
        return false;
    if (!g_hash_table_add(reader->seen, g_strdup_printf("[%s]%s", reader->heading, name)))
        return fail(error, ERROR_USAGE, "\"%s\" is set twice in [%s]", name, reader->heading);
    if (text[0] == '\0' && key->type != INI_LIST)
        return fail(error, ERROR_USAGE, "\"%s\" has no value", name);
    if (key->type == INI_RETENTION && !duration_check_unambiguous(text, error))
        return fail_within(error, "%s: ", name);
    /* A URL that was put in the place of a path may hold a login. */
    return read_value(reader, key, text, error) ||
           (key->type == INI_PATH ? fail_within(error, "%s takes ", name)
                                  : fail_within(error, "%s is \"%s\", but takes ", name, text));
}

static const struct ini_section *find_section(const struct reader *reader, const char *name,
                                              GError **error)
{
    struct suggestion suggestion = { .typed = name };
    for (const struct ini_section *section = reader->sections; section->name; section++) {
        if (g_str_equal(section->name, name))
            return section;
        suggestion_offer(&suggestion, section->name);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    fail(error, ERROR_USAGE, "unknown section \"%s\"%s", name, hint);
    return NULL;
}

static bool start_section(struct reader *reader, char *heading, GError **error)
{
    g_auto(GStrv) words = g_strsplit(g_strstrip(heading), " ", 2);
    const struct ini_section *section = find_section(reader, words[0] ? words[0] : "", error);
    if (!section)
        return false;
    if (section->add && !words[1])
        return fail(error, ERROR_USAGE, "this section needs a name: [%s NAME]", section->name);
    if (!section->add && words[1])
        return fail(error, ERROR_USAGE, "this section takes no name: [%s]", section->name);
    const char *label = words[1] ? keep(reader, g_strdup(g_strstrip(words[1]))) : NULL;

    reader->heading = keep(reader, g_strjoinv(" ", words));
    if (!g_hash_table_add(reader->seen, g_strdup(reader->heading)))
        return fail(error, ERROR_USAGE, "[%s] appears twice", reader->heading);
    reader->section = section;
    reader->target = section->add ? section->add(reader->root, label) : reader->root;
    return true;
}

/* GKeyFile keeps no line numbers and lets a repeated key win, so it is given one line at a time. */
static bool read_line(struct reader *reader, const char *line, GError **error)
{
    if (line[0] == '\0' || line[0] == '#' || line[0] == ';')
        return true;
    const bool is_heading = line[0] == '[';
    g_autofree char *text = g_strconcat(is_heading ? "" : "[line]\n", line, NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_KEEP_TRANSLATIONS, NULL))
        return fail(error, ERROR_USAGE, "expected [section], key = value, or a # comment");

    g_autofree char *group = g_key_file_get_start_group(file);
    if (is_heading)
        return start_section(reader, group, error);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    g_autofree char *value = g_key_file_get_value(file, group, keys[0], NULL);
    return set_key(reader, keys[0], value, error);
}

bool ini_read(const char *path, const char *saved, const struct ini_section *sections, void *target,
              GPtrArray *owned, GError **error)
{
    /* What is pasted from a web page often has no-break spaces. */
    g_autoptr(GRegex) space = g_regex_new("\\p{Zs}", 0, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(space, saved, -1, 0, " ", 0, NULL);

    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct reader reader = {
        .path = path, .sections = sections, .root = target, .owned = owned, .seen = seen
    };
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", text, 0, 0);
    for (size_t i = 0; lines[i]; i++)
        if (!read_line(&reader, g_strstrip(lines[i]), error))
            return fail_within(error, "%s:%zu: ", path, i + 1);
    return true;
}
