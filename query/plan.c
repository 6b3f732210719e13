/* A record can have an attributed value by itself, through its task, its task's parent or its
 * credential. So the tasks and credentials that can pass the value on are traced first, a
 * generation in each scan. */
#include "query/plan.h"

#include "base/table.h"
#include "query/attribution.h"

/* Past these, tracing would cost more than reading every record. */
enum {
    GENERATIONS_MAX = 8,
    VALUES_MAX = 1 << 16,
    TRACED_MAX = 1 << 13, /* tasks and credentials */
};

/* Only the first of these that a filter has is traced: the likeliest to select little. */
static const enum field_id traceable[] = {
    FIELD_TASK, FIELD_PRINCIPAL, FIELD_ACTOR, FIELD_TEMPLATE, FIELD_TENANT,
};

struct trace {
    enum field_id id;
    GHashTable *values;
    GHashTable *tasks, *credentials;
};

static void add_texts(struct clause *clause, enum field_id id, GHashTable *texts)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, texts);
    for (gpointer text = NULL; g_hash_table_iter_next(&entries, &text, NULL);)
        clause_add_text(clause, id, text);
}

static void select_traced(const struct trace *trace, struct selection *selection)
{
    struct clause *clause = selection_add_clause(selection);
    add_texts(clause, trace->id, trace->values);
    add_texts(clause, FIELD_TASK, trace->tasks);
    add_texts(clause, FIELD_CREDENTIAL, trace->credentials);
    if (trace->id == FIELD_PRINCIPAL)
        add_texts(clause, FIELD_PARENT_TASK, trace->tasks);
}

static size_t name_count(const struct trace *trace)
{
    return (size_t)g_hash_table_size(trace->tasks) + g_hash_table_size(trace->credentials);
}

static enum visit follow(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct trace *trace = context;
    const bool is_start = event_kind(record) == KIND_TASK_START;
    const char *own = event_text(record, trace->id);
    const bool passes_own_on = is_start || trace->id == FIELD_PRINCIPAL || trace->id == FIELD_TASK;
    if (own && passes_own_on && !g_hash_table_contains(trace->values, own))
        return VISIT_NEXT;
    const char *name = event_text(record, is_start ? FIELD_TASK : FIELD_CREDENTIAL);
    if (name)
        g_hash_table_add(is_start ? trace->tasks : trace->credentials, g_strdup(name));
    return name_count(trace) > TRACED_MAX ? VISIT_STOP : VISIT_NEXT;
}

static bool trace_generation(struct source *source, struct trace *trace, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_CREDENTIAL) |
                       FIELD_BIT(trace->id);
    struct clause *kinds = selection_add_clause(&selection);
    clause_add_choice(kinds, FIELD_KIND, KIND_CREDENTIAL);
    if (trace->id != FIELD_TASK)
        clause_add_choice(kinds, FIELD_KIND, KIND_TASK_START);
    select_traced(trace, &selection);
    return source->scan(source, &selection, follow, trace, error);
}

static bool select_attributed(struct source *source, enum field_id id, GHashTable *values,
                              struct selection *selection, GError **error)
{
    g_autoptr(GHashTable) tasks = text_table_new(g_free, NULL);
    g_autoptr(GHashTable) credentials = text_table_new(g_free, NULL);
    struct trace trace = { .id = id, .values = values, .tasks = tasks, .credentials = credentials };
    for (unsigned generation = 0; generation < GENERATIONS_MAX; generation++) {
        const size_t before = name_count(&trace);
        if (!trace_generation(source, &trace, error))
            return false;
        if (name_count(&trace) > TRACED_MAX)
            break;
        if (name_count(&trace) == before || id == FIELD_TASK) {
            select_traced(&trace, selection);
            break;
        }
    }
    return true;
}

/* The names under which these principals may be stored. They are borrowed. */
static GHashTable *stored_names(const struct aliases *aliases, GHashTable *principals)
{
    GHashTable *names = text_table_new(NULL, NULL);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, principals);
    for (gpointer principal = NULL; g_hash_table_iter_next(&entries, &principal, NULL);) {
        if (!g_hash_table_add(names, principal))
            continue;
        for (const char *const *name = aliases_names(aliases, principal); name && *name; name++)
            g_hash_table_add(names, (gpointer)*name);
    }
    return names;
}

bool plan_selection(struct source *source, const struct filter *filter, struct selection *selection,
                    GError **error)
{
    filter_narrow(filter, selection);
    FOR_EACH_FIELD(id, filter_fields(filter) & ~ATTRIBUTED_FIELDS) {
        GHashTable *values = filter_exact_texts(filter, id);
        if (values)
            add_texts(selection_add_clause(selection), id, values);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(traceable); i++) {
        GHashTable *values = filter_exact_texts(filter, traceable[i]);
        g_autoptr(GHashTable) names = NULL;
        if (values && traceable[i] == FIELD_PRINCIPAL)
            values = names = stored_names(source->aliases, values);
        if (values && g_hash_table_size(values) <= VALUES_MAX)
            return select_attributed(source, traceable[i], values, selection, error);
    }
    return true;
}
