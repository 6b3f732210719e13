#include "query/investigate/similar.h"

#include "event/spelling.h"
#include "query/filter/wildcard.h"

struct search {
    enum field_id id;
    const struct aliases *aliases;
    char **as_typed, **folded; /* the pattern's pieces */
    GString *scratch;
    GPtrArray *found;
};

static bool matches(char *const *pieces, const char *text)
{
    return pieces[1] ? wildcard_matches(pieces, text) : g_str_equal(pieces[0], text);
}

static bool is_in_answer(const struct search *search, const char *name)
{
    if (search->id != FIELD_PRINCIPAL)
        return matches(search->as_typed, name);
    const char *const *names = aliases_names(search->aliases, name);
    for (; names && *names; names++)
        if (matches(search->as_typed, *names))
            return true;
    return spelling_is_mail_address(name) || matches(search->as_typed, name);
}

static void keep_in_order(GPtrArray *found, const char *name)
{
    guint place = 0;
    while (place < found->len && strcmp(found->pdata[place], name) < 0)
        place++;
    if (place < found->len && g_str_equal(found->pdata[place], name))
        return;
    g_ptr_array_insert(found, (gint)place, g_strdup(name));
    if (found->len > SIMILAR_MAX)
        g_ptr_array_set_size(found, SIMILAR_MAX);
}

static enum visit note_name(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    const char *name = event_text(record, search->id);
    if (name && !is_in_answer(search, name) &&
        matches(search->folded, spelling_fold(name, search->scratch)))
        keep_in_order(search->found, name);
    return VISIT_NEXT;
}

char **similar_find(struct record_source *source, enum field_id id, const char *pattern,
                    GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_auto(GStrv) as_typed = wildcard_split(pattern);
    g_auto(GStrv) folded = wildcard_split(spelling_fold(pattern, scratch));
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    struct search search = { id, source->aliases, as_typed, folded, scratch, found };
    struct row_group rows;
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(id);
    selection.group = &rows;
    if (!as_typed[1])
        clause_add_spellings(selection_add_clause(&selection), id, as_typed[0]);
    const bool misses_none = !pattern[strspn(pattern, "*")] ||
                             (id == FIELD_PRINCIPAL && spelling_is_mail_address(pattern));
    if (!misses_none && !source->scan(source, &selection, note_name, &search, error))
        return NULL;
    g_ptr_array_add(found, NULL);
    return (char **)g_ptr_array_free(g_steal_pointer(&found), false);
}
