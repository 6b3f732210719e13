#include "query/attribution/reattribution.h"

#include "base/hash_table.h"
#include "query/attribution/attribution.h"
#include "query/filter/plan.h"
#include "query/investigate/family.h"

enum {
    NAMES_MAX = 4096 /* of tasks, credentials and traces in one pass */
};

struct search {
    struct history *now, *before;
    struct reattribution_scope scope;
    enum trace_use use;
    reattribution_visitor *visit;
    void *context;
    uint8_t *visited; /* a bit for each record that was seen; NULL until one has changed */
    bool stopped;

    /* Of one pass. */
    uint64_t next;        /* the first new record that no pass has taken */
    GHashTable *started;  /* tasks with a new start */
    struct clause *named; /* credentials and traces with new records */
};

static guint count_names(const struct search *search, enum field_id id)
{
    return search->named->texts[id] ? g_hash_table_size(search->named->texts[id]) : 0;
}

static enum visit note_names(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    const enum kind kind = event_kind(record);
    if (kind == KIND_TASK_START && event_has(record, FIELD_TASK))
        g_hash_table_add(search->started, g_strdup(event_text(record, FIELD_TASK)));
    if (kind == KIND_CREDENTIAL && event_has(record, FIELD_CREDENTIAL))
        clause_add_text(search->named, FIELD_CREDENTIAL, event_text(record, FIELD_CREDENTIAL));
    if (search->use != TRACES_UNUSED && event_has(record, FIELD_TRACE_ID))
        clause_add_text(search->named, FIELD_TRACE_ID, event_text(record, FIELD_TRACE_ID));
    if (g_hash_table_size(search->started) + count_names(search, FIELD_CREDENTIAL) +
            count_names(search, FIELD_TRACE_ID) <
        NAMES_MAX)
        return VISIT_NEXT;
    search->next = event_index(record) + 1;
    return VISIT_STOP;
}

static bool find_new_names(struct search *search, GError **error)
{
    struct record_source *source = history_source(search->now);
    g_auto(Selection) fresh;
    selection_init(&fresh);
    fresh.first = search->next;
    fresh.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_CREDENTIAL) |
                   FIELD_BIT(FIELD_TRACE_ID);
    search->next = search->scope.size;
    return source->scan(source, &fresh, note_names, search, error);
}

static bool is_first_visit(struct search *search, uint64_t index)
{
    if (!search->visited)
        search->visited = g_malloc0(search->scope.seen / 8 + 1);
    const uint8_t bit = (uint8_t)(1U << index % 8);
    const bool is_first = !(search->visited[index / 8] & bit);
    search->visited[index / 8] |= bit;
    return is_first;
}

static enum visit compare(struct event *record, void *context, GError **error)
{
    struct search *search = context;
    struct event earlier = *record;
    if (!history_attribute(search->before, &earlier, error) ||
        !history_attribute(search->now, record, error))
        return VISIT_FAIL;
    if (events_agree(record, &earlier, ATTRIBUTED_FIELDS) ||
        !is_first_visit(search, event_index(record)))
        return VISIT_NEXT;
    const enum visit next = search->visit(&earlier, record, search->context, error);
    search->stopped = next == VISIT_STOP;
    return next;
}

static bool compare_selected(struct search *search, struct selection *selection, GError **error)
{
    struct record_source *source = history_source(search->now);
    selection->end = MIN(selection->end, search->scope.seen);
    selection->fields = attribution_inputs(ATTRIBUTED_FIELDS | search->scope.wanted, search->use);
    return search->stopped || source->scan(source, selection, compare, search, error);
}

/* A start also explains the tasks below its own, and what names those only by a credential. */
static bool compare_started_tasks(struct search *search, GError **error)
{
    g_autoptr(GPtrArray) tasks = string_map_sorted_keys(search->started);
    if (tasks->len == 0)
        return true;
    g_autoptr(Filter) family =
        family_filter_of(search->now, (const char *const *)tasks->pdata, tasks->len, error);
    g_auto(Selection) selection;
    selection_init(&selection);
    return family &&
           plan_selection(history_source(search->now), search->use, family, &selection, error) &&
           compare_selected(search, &selection, error);
}

static bool run_pass(struct search *search, GError **error)
{
    g_autoptr(GHashTable) started = string_map_new(g_free, NULL);
    g_auto(Selection) by_name;
    selection_init(&by_name);
    search->started = started;
    search->named = selection_add_clause(&by_name);
    return find_new_names(search, error) && compare_started_tasks(search, error) &&
           (!search->named->fields || compare_selected(search, &by_name, error));
}

bool reattribution_scan(struct history *history, struct reattribution_scope scope,
                        reattribution_visitor *visit, void *context, GError **error)
{
    g_autoptr(RecordSource) past = record_source_as_of(history_source(history), scope.as_of);
    g_autoptr(History) before = history_new(past);
    struct search search = { .now = history,
                             .before = before,
                             .scope = scope,
                             .visit = visit,
                             .context = context,
                             .next = scope.as_of };
    bool fine = history_trace_use(history, &search.use, error);
    while (fine && scope.seen > 0 && search.next < scope.size && !search.stopped)
        fine = run_pass(&search, error);
    g_free(search.visited);
    return fine;
}
