/* A record can have an attributed value by itself, through its task, its task's parent, its
 * credential or its trace. So the tasks and credentials that can pass the value on are found first,
 * a generation in each scan, and then the traces in which any of them appears. */
#include "query/filter/plan.h"

#include "base/hash_table.h"
#include "event/spelling.h"
#include "query/attribution/attribution.h"

/* Past these, the search would cost more than reading every record. */
enum {
    GENERATIONS_MAX = 8,
    VALUES_MAX = 1 << 16,
    CARRIERS_MAX = 1 << 13, /* tasks, credentials and traces */
};

/* Only the first of these that a filter has is used: the likeliest to be selective. */
static const enum field_id inherited[] = {
    FIELD_TASK, FIELD_PRINCIPAL, FIELD_ACTOR, FIELD_TEMPLATE, FIELD_TENANT,
};

/* The tasks, credentials and traces from which a record can inherit one of some values of a
 * field. */
struct carriers {
    enum field_id id;
    GHashTable *values; /* principals are folded */
    GHashTable *tasks, *credentials, *traces;
    GString *spelling;
};

static void add_texts(struct clause *clause, enum field_id id, GHashTable *texts)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, texts);
    for (gpointer text = NULL; g_hash_table_iter_next(&entries, &text, NULL);) {
        const bool has_spellings = id == FIELD_PRINCIPAL && spelling_is_mail_address(text);
        (has_spellings ? clause_add_spellings : clause_add_text)(clause, id, text);
    }
}

static struct clause *select_carried(const struct carriers *carriers, struct selection *selection)
{
    struct clause *clause = selection_add_clause(selection);
    add_texts(clause, carriers->id, carriers->values);
    add_texts(clause, FIELD_TASK, carriers->tasks);
    add_texts(clause, FIELD_CREDENTIAL, carriers->credentials);
    add_texts(clause, FIELD_TRACE_ID, carriers->traces);
    if (carriers->id == FIELD_PRINCIPAL)
        add_texts(clause, FIELD_PARENT_TASK, carriers->tasks);
    return clause;
}

static size_t name_count(const struct carriers *carriers)
{
    return (size_t)g_hash_table_size(carriers->tasks) + g_hash_table_size(carriers->credentials) +
           g_hash_table_size(carriers->traces);
}

static enum visit follow(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct carriers *carriers = context;
    const bool is_start = event_kind(record) == KIND_TASK_START;
    const char *own = event_text(record, carriers->id);
    if (carriers->id == FIELD_PRINCIPAL)
        own = spelling_of_principal(own, carriers->spelling);
    const bool passes_own_on =
        is_start || carriers->id == FIELD_PRINCIPAL || carriers->id == FIELD_TASK;
    if (own && passes_own_on && !g_hash_table_contains(carriers->values, own))
        return VISIT_NEXT;
    const char *name = event_text(record, is_start ? FIELD_TASK : FIELD_CREDENTIAL);
    if (name)
        g_hash_table_add(is_start ? carriers->tasks : carriers->credentials, g_strdup(name));
    return name_count(carriers) > CARRIERS_MAX ? VISIT_STOP : VISIT_NEXT;
}

static bool find_generation(struct record_source *source, struct carriers *carriers, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_CREDENTIAL) |
                       FIELD_BIT(carriers->id);
    struct clause *kinds = selection_add_clause(&selection);
    clause_add_choice(kinds, FIELD_KIND, KIND_CREDENTIAL);
    if (carriers->id != FIELD_TASK)
        clause_add_choice(kinds, FIELD_KIND, KIND_TASK_START);
    select_carried(carriers, &selection);
    return source->scan(source, &selection, follow, carriers, error);
}

/* False in `*found` if there are too many to name. */
static bool find_tasks(struct record_source *source, struct carriers *carriers, bool *found,
                       GError **error)
{
    for (unsigned generation = 0; generation < GENERATIONS_MAX; generation++) {
        const size_t before = name_count(carriers);
        if (!find_generation(source, carriers, error))
            return false;
        if (name_count(carriers) > CARRIERS_MAX)
            break;
        *found = name_count(carriers) == before || carriers->id == FIELD_TASK;
        if (*found)
            break;
    }
    return true;
}

static enum visit add_trace(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct carriers *carriers = context;
    if (event_has(record, FIELD_TRACE_ID))
        g_hash_table_add(carriers->traces, g_strdup(event_text(record, FIELD_TRACE_ID)));
    return name_count(carriers) > CARRIERS_MAX ? VISIT_STOP : VISIT_NEXT;
}

/* A trace's id stands in for a task, and an agent's name for a template. */
static bool find_traces(struct record_source *source, struct carriers *carriers, GError **error)
{
    struct row_group group;
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(FIELD_TRACE_ID);
    selection.group = &group;
    struct clause *clause = select_carried(carriers, &selection);
    if (carriers->id == FIELD_TEMPLATE)
        add_texts(clause, FIELD_ACTOR, carriers->values);
    add_texts(clause, FIELD_TRACE_ID,
              carriers->id == FIELD_TASK ? carriers->values : carriers->tasks);
    return source->scan(source, &selection, add_trace, carriers, error);
}

static bool select_attributed(struct record_source *source, enum trace_use use, enum field_id id,
                              GHashTable *values, struct selection *selection, GError **error)
{
    g_autoptr(GHashTable) tasks = string_map_new(g_free, NULL);
    g_autoptr(GHashTable) credentials = string_map_new(g_free, NULL);
    g_autoptr(GHashTable) traces = string_map_new(g_free, NULL);
    g_autoptr(GString) spelling = g_string_new(NULL);
    struct carriers carriers = { id, values, tasks, credentials, traces, spelling };
    bool found = false;
    if (!find_tasks(source, &carriers, &found, error) ||
        (found && use != TRACES_UNUSED && !find_traces(source, &carriers, error)))
        return false;
    if (found && name_count(&carriers) <= CARRIERS_MAX)
        select_carried(&carriers, selection);
    return true;
}

static void add_folded(GHashTable *names, const char *name)
{
    g_autoptr(GString) spelling = g_string_new(NULL);
    g_hash_table_add(names, g_strdup(spelling_of_principal(name, spelling)));
}

/* The names under which these principals may be stored, ignoring differences in spelling. */
static GHashTable *stored_names(const struct aliases *aliases, GHashTable *principals)
{
    GHashTable *names = string_map_new(g_free, NULL);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, principals);
    for (gpointer principal = NULL; g_hash_table_iter_next(&entries, &principal, NULL);) {
        if (g_hash_table_contains(names, principal))
            continue;
        add_folded(names, principal);
        for (const char *const *name = aliases_names(aliases, principal); name && *name; name++)
            add_folded(names, *name);
    }
    return names;
}

static bool has_kind(const struct clause *clause, enum kind kind)
{
    return (clause->choices[FIELD_KIND] >> kind & 1) != 0;
}

/* A span may be stored with another kind, operation or the like than it is read with. */
static void admit_spans(struct clause *clause)
{
    if (clause->fields & CALL_FIELDS & ~FIELD_BIT(FIELD_KIND) || has_kind(clause, KIND_ACTION))
        clause_add_choice(clause, FIELD_KIND, KIND_SPAN_REQUEST);
    if (clause->fields & FIELD_BIT(FIELD_REQUEST) || has_kind(clause, KIND_SPAN))
        clause_add_choice(clause, FIELD_KIND, KIND_ACTION);
    if (has_kind(clause, KIND_SPAN))
        clause_add_choice(clause, FIELD_KIND, KIND_SPAN_AGENT);
}

static void select_stored(const struct filter *filter, enum trace_use use,
                          struct selection *selection)
{
    filter_narrow(filter, selection);
    FOR_EACH_FIELD(id, filter_fields(filter) & ~INHERITED_FIELDS & ~UNSTORED_FIELDS) {
        GHashTable *values = filter_exact_texts(filter, id);
        if (values)
            add_texts(selection_add_clause(selection), id, values);
    }
    for (guint i = 0; use == TRACES_OF_SPANS && i < selection->clauses->len; i++)
        admit_spans(selection->clauses->pdata[i]);
}

bool plan_selection(struct record_source *source, enum trace_use use, const struct filter *filter,
                    struct selection *selection, GError **error)
{
    select_stored(filter, use, selection);
    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++) {
        GHashTable *values = filter_exact_texts(filter, inherited[i]);
        g_autoptr(GHashTable) names = NULL;
        if (values && inherited[i] == FIELD_PRINCIPAL)
            values = names = stored_names(source->aliases, values);
        if (values && g_hash_table_size(values) <= VALUES_MAX)
            return select_attributed(source, use, inherited[i], values, selection, error);
    }
    return true;
}

static bool asks_only_for_actions(const struct filter *filter)
{
    struct event probe;
    event_init(&probe);
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++) {
        event_set_number(&probe, FIELD_KIND, kind);
        if (kind != KIND_ACTION && filter_matches_on(filter, &probe, FIELD_BIT(FIELD_KIND)))
            return false;
    }
    return true;
}

GArray *plan_ranges(struct record_source *source, enum trace_use use, const struct filter *filter,
                    const struct selection *selection, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct index_range));
    if (use != TRACES_OF_SPANS || !source->unattributed_ranges ||
        !(selection->lacking & FIELD_BIT(FIELD_PRINCIPAL)) || !asks_only_for_actions(filter))
        g_array_append_vals(ranges, &(struct index_range){ 0, UINT64_MAX }, 1);
    else if (!source->unattributed_ranges(source, ranges, error))
        return NULL;
    return g_steal_pointer(&ranges);
}
