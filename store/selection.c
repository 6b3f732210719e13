#include "store/selection.h"

#include "base/table.h"

static void clause_free(gpointer data)
{
    struct clause *clause = data;
    FOR_EACH_FIELD(id, clause->fields)
        g_clear_pointer(&clause->texts[id], g_hash_table_unref);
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

void clause_add_text(struct clause *clause, enum field_id id, const char *text)
{
    g_assert(fields[id].type == TYPE_TEXT);
    if (!clause->texts[id])
        clause->texts[id] = text_table_new(g_free, NULL);
    g_hash_table_add(clause->texts[id], g_strdup(text));
    clause->endings[ending_of(text, strlen(text))] = true;
    clause->fields |= FIELD_BIT(id);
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
    return clause->texts[id] && clause->endings[ending_of(value.text, value.size)] &&
           g_hash_table_contains(clause->texts[id], value.text);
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
