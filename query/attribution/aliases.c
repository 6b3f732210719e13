#include "query/attribution/aliases.h"

#include "base/file.h"
#include "base/hash_table.h"
#include "event/spelling.h"

struct aliases {
    GHashTable *people; /* from each name to a GPtrArray of that principal's names */
    GPtrArray *written;
};

struct parser {
    struct aliases *aliases;
    struct redactor *redactor;
    GPtrArray *person; /* whose aliases are being read */
    size_t line;
    size_t bare_line; /* of a main name that no alias has followed yet, or 0 */
};

char *principal_normalize(struct redactor *redactor, const char *typed)
{
    g_autofree char *clean = redactor_clean(redactor, FIELD_PRINCIPAL, typed);
    g_autoptr(GString) scratch = g_string_new(NULL);
    return g_strdup(spelling_of_principal(clean, scratch));
}

void aliases_free(struct aliases *aliases)
{
    if (!aliases)
        return;
    g_hash_table_unref(aliases->people);
    g_ptr_array_unref(aliases->written);
    g_free(aliases);
}

static void release_person(void *person)
{
    g_ptr_array_unref(person);
}

/* Adds a name to a person, or with NULL to a new person. Returns the person who has the name, which
 * may be an earlier one. */
static GPtrArray *add_name(struct aliases *aliases, GPtrArray *person, const char *name)
{
    GPtrArray *known = g_hash_table_lookup(aliases->people, name);
    if (known)
        return known;
    person = person ? g_ptr_array_ref(person) : g_ptr_array_new_null_terminated(2, g_free, true);
    char *kept = g_strdup(name);
    g_ptr_array_add(person, kept);
    g_hash_table_insert(aliases->people, kept, person);
    return person;
}

/* A # inside a name, as in bob#EXT#@example.com, starts no comment. */
static void cut_comment(char *line)
{
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark == line || g_ascii_isspace(mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

/* A main name without aliases is most likely a list of names on one line, which would silently have
 * no effect. */
static bool end_person(struct parser *parser, GError **error)
{
    if (parser->bare_line == 0)
        return true;
    parser->line = parser->bare_line;
    return fail(error, ERROR_FAILED, "no alias follows this name: put each on an indented line");
}

static bool parse_line(struct parser *parser, char *line, GError **error)
{
    const bool is_alias = g_ascii_isspace(line[0]);
    cut_comment(line);
    if (g_strstrip(line)[0] == '\0')
        return true;
    if (is_alias && !parser->person)
        return fail(error, ERROR_FAILED, "an indented alias comes before any main name");
    if (!is_alias && !end_person(parser, error))
        return false;

    g_ptr_array_add(parser->aliases->written,
                    redactor_clean(parser->redactor, FIELD_PRINCIPAL, line));
    g_autofree char *name = principal_normalize(parser->redactor, line);
    GPtrArray *owner = add_name(parser->aliases, is_alias ? parser->person : NULL, name);
    const char *main_name = owner->pdata[0];
    if (is_alias ? owner != parser->person : !g_str_equal(main_name, name))
        return fail(error, ERROR_FAILED, "\"%s\" is already a name of \"%s\"", name, main_name);
    parser->person = owner;
    parser->bare_line = is_alias ? 0 : parser->line;
    return true;
}

static bool parse(struct parser *parser, const char *text, GError **error)
{
    const char *next = text;
    while (*next) {
        const size_t size = strcspn(next, "\r\n");
        g_autofree char *line = g_strndup(next, size);
        parser->line++;
        if (!parse_line(parser, line, error))
            return false;
        next += size;
        next += *next == '\r';
        next += *next == '\n';
    }
    return end_person(parser, error);
}

static bool read_file(struct parser *parser, const char *path, bool optional, GError **error)
{
    g_autofree char *saved = optional ? file_read_optional_text(path, ERROR_FAILED, error)
                                      : file_read_text(path, ERROR_FAILED, error);
    if (!saved)
        return false;
    /* Pasted text may be indented by no-break spaces. One inside a name is part of it. */
    g_autoptr(GRegex) edge = g_regex_new("^\\h+|(?<!\\h)\\h++(?=#|$)", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(edge, saved, -1, 0, " ", 0, NULL);
    return parse(parser, text, error) || fail_within(error, "%s:%zu: ", path, parser->line);
}

struct aliases *aliases_load(const char *folder, const char *path, struct redactor *redactor,
                             GError **error)
{
    g_autoptr(Aliases) aliases = g_new(struct aliases, 1);
    aliases->people = string_map_new(NULL, release_person);
    aliases->written = g_ptr_array_new_with_free_func(g_free);
    struct parser parser = { .aliases = aliases, .redactor = redactor };
    g_autofree char *usual = g_build_filename(folder, ALIASES_FILE, NULL);
    return read_file(&parser, path ? path : usual, !path, error) ? g_steal_pointer(&aliases) : NULL;
}

const char *const *aliases_names(const struct aliases *aliases, const char *name)
{
    if (!aliases || !name || g_hash_table_size(aliases->people) == 0)
        return NULL;
    const GPtrArray *person = g_hash_table_lookup(aliases->people, name);
    return person ? (const char *const *)person->pdata : NULL;
}

GPtrArray *aliases_as_written(const struct aliases *aliases)
{
    return aliases ? g_ptr_array_ref(aliases->written) : g_ptr_array_new();
}

const char *aliases_main(const struct aliases *aliases, const char *name)
{
    const char *const *names = aliases_names(aliases, name);
    return names ? names[0] : name;
}
