#include "store/selection.h"

#include "base/hash_table.h"
#include "event/spelling.h"

static void clause_free(gpointer data)
{
    struct clause *clause = data;
    FOR_EACH_FIELD(id, clause->fields)
        g_clear_pointer(&clause->texts[id], g_hash_table_unref);
    FOR_EACH_FIELD(id, clause->spelled_fields)
        g_hash_table_unref(clause->spellings[id]);
    g_free(clause);
}

void selection_init(struct selection *selection)
{
    *selection = (struct selection){
        .end = UINT64_MAX,
        .since = INT64_MIN,
        .until = INT64_MAX,
        .fields = ALL_FIELDS,
        .clauses = g_ptr_array_new_with_free_func(clause_free),
    };
}

void selection_clear(struct selection *selection)
{
    g_clear_pointer(&selection->clauses, g_ptr_array_unref);
}

struct clause *selection_add_clause(struct selection *selection)
{
    struct clause *clause = g_new0(struct clause, 1);
    g_ptr_array_add(selection->clauses, clause);
    return clause;
}

static size_t ending_of(const char *text, size_t size)
{
    size_t ending = size;
    for (size_t i = size - MIN(size, 3); i < size; i++)
        ending = 31 * ending + (uint8_t)text[i];
    return ending % CLAUSE_ENDINGS;
}

static void add_to_set(struct clause *clause, GHashTable **set, const char *text)
{
    if (!*set)
        *set = string_map_new(g_free, NULL);
    g_hash_table_add(*set, g_strdup(text));
    clause->endings[ending_of(text, strlen(text))] = true;
}

static bool set_has(const struct clause *clause, GHashTable *set, const char *text, size_t size)
{
    return set && clause->endings[ending_of(text, size)] && g_hash_table_contains(set, text);
}

static void free_scratch(gpointer scratch)
{
    g_string_free(scratch, true);
}

/* The result lasts until the thread's next call. Threads share a clause, so it has no scratch. */
static const char *fold(const char *text)
{
    static GPrivate scratch = G_PRIVATE_INIT(free_scratch);
    if (!g_private_get(&scratch))
        g_private_set(&scratch, g_string_new(NULL));
    return spelling_fold(text, g_private_get(&scratch));
}

void clause_add_text(struct clause *clause, enum field_id id, const char *text)
{
    g_assert(fields[id].type == TYPE_TEXT);
    add_to_set(clause, &clause->texts[id], text);
    clause->fields |= FIELD_BIT(id);
}

void clause_add_spellings(struct clause *clause, enum field_id id, const char *text)
{
    clause_add_text(clause, id, text);
    add_to_set(clause, &clause->spellings[id], fold(text));
    clause->spelled_fields |= FIELD_BIT(id);
}

void clause_add_choice(struct clause *clause, enum field_id id, unsigned value)
{
    g_assert(fields[id].type == TYPE_ENUM && value < 64);
    clause->choices[id] |= UINT64_C(1) << value;
    clause->fields |= FIELD_BIT(id);
}

bool clause_accepts(const struct clause *clause, enum field_id id, struct value value)
{
    if (fields[id].type == TYPE_ENUM)
        return (clause->choices[id] >> value.number & 1) != 0;
    if (set_has(clause, clause->texts[id], value.text, value.size))
        return true;
    if (!clause->spellings[id])
        return false;
    const char *folded = fold(value.text);
    return set_has(clause, clause->spellings[id], folded, strlen(folded));
}

static bool clause_holds(const struct clause *clause, const struct event *record)
{
    FOR_EACH_FIELD(id, clause->fields & record->present)
        if (clause_accepts(clause, id, record->values[id]))
            return true;
    return false;
}

bool selection_matches(const struct selection *selection, const struct event *record)
{
    if (event_index(record) < selection->first || event_index(record) >= selection->end ||
        event_time(record) < selection->since || event_time(record) >= selection->until)
        return false;
    for (guint i = 0; i < selection->clauses->len; i++)
        if (!clause_holds(selection->clauses->pdata[i], record))
            return false;
    return true;
}
