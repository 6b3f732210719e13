#include "query/coverage.h"

#include "base/order.h"
#include "base/table.h"
#include "query/attribution.h"
#include "query/plan.h"
#include "query/registry.h"

struct survey {
    struct coverage *report;
    struct history *history;
    const struct filter *filter;
    const struct registry *registry;
    GHashTable *sightings;
    GString *key;
};

static struct sighting *sighting_of(struct survey *survey, const char *source, const char *tenant)
{
    const char *key = tenant_key(survey->key, tenant, source);
    struct sighting *sighting = g_hash_table_lookup(survey->sightings, key);
    if (sighting)
        return sighting;
    struct arena *memory = &survey->report->memory;
    sighting = arena_new(memory, struct sighting, 1);
    *sighting = (struct sighting){
        .source = arena_strdup(memory, source),
        .tenant = arena_strdup(memory, tenant),
        .first = INT64_MAX,
        .last = INT64_MIN,
    };
    g_hash_table_insert(survey->sightings, arena_strdup(memory, key), sighting);
    g_ptr_array_add(survey->report->sources, sighting);
    return sighting;
}

static void count_event(struct survey *survey, const struct event *record, const char *tenant)
{
    struct sighting *sighting = sighting_of(survey, event_text(record, FIELD_SOURCE), tenant);
    const enum kind kind = event_kind(record);
    const bool ownerless =
        !event_has(record, FIELD_PRINCIPAL) && kind != KIND_HEARTBEAT && kind != KIND_GAP;
    sighting->components |= (uint16_t)(1U << event_component(record));
    sighting->events++;
    sighting->heartbeats += kind == KIND_HEARTBEAT;
    sighting->unattributed += ownerless;
    survey->report->unattributed += ownerless;
    sighting->first = MIN(sighting->first, event_time(record));
    sighting->last = MAX(sighting->last, event_time(record));
}

static void unended_task_free(void *element)
{
    struct unended_task *task = element;
    g_free(task->task);
    g_free(task->tenant);
    g_free(task->source);
    g_free(task);
}

static int64_t deadline_of(const struct survey *survey, const struct event *start)
{
    const char *name = event_text(start, FIELD_TEMPLATE);
    const struct template *template =
        name ? registry_find(survey->registry, name, event_number(start, FIELD_TEMPLATE_VERSION))
             : NULL;
    return task_deadline(start, template);
}

static void open_task(struct survey *survey, const struct event *start)
{
    const char *id = event_text(start, FIELD_TASK);
    const char *key = tenant_key(survey->key, event_text(start, FIELD_TENANT), id);
    const struct unended_task *known = g_hash_table_lookup(survey->report->open_tasks, key);
    const bool by_broker = event_component(start) == COMPONENT_BROKER;
    if (known && (known->by_broker || !by_broker))
        return;
    const struct unended_task task = {
        .task = g_strdup(id),
        .tenant = g_strdup(event_text(start, FIELD_TENANT)),
        .source = g_strdup(event_text(start, FIELD_SOURCE)),
        .index = event_index(start),
        .started = event_time(start),
        .deadline = deadline_of(survey, start),
        .by_broker = by_broker,
    };
    g_hash_table_insert(survey->report->open_tasks, g_strdup(key), g_memdup2(&task, sizeof task));
}

static enum visit close_task(struct event *end, void *context, GError **error G_GNUC_UNUSED)
{
    struct survey *survey = context;
    const char *id = event_text(end, FIELD_TASK);
    if (id && event_component(end) != COMPONENT_MODEL) {
        GHashTable *open = survey->report->open_tasks;
        g_hash_table_remove(open, tenant_key(survey->key, event_text(end, FIELD_TENANT), id));
        g_hash_table_remove(open, tenant_key(survey->key, NULL, id));
    }
    return VISIT_NEXT;
}

static enum visit survey_record(struct event *record, void *context, GError **error)
{
    struct survey *survey = context;
    const enum component component = event_component(record);
    if (component == COMPONENT_MODEL || component == COMPONENT_LOG ||
        !event_has(record, FIELD_SOURCE))
        return VISIT_NEXT;
    const char *named_tenant = event_text(record, FIELD_TENANT);
    if (!history_attribute(survey->history, record, error))
        return VISIT_FAIL;
    if (!filter_matches(survey->filter, record))
        return VISIT_NEXT;
    count_event(survey, record, named_tenant);
    if (event_kind(record) == KIND_TASK_START && event_has(record, FIELD_TASK))
        open_task(survey, record);
    return event_kind(record) == KIND_TASK_END ? close_task(record, survey, error) : VISIT_NEXT;
}

/* It attributes for itself, because a source goes by the tenant that was stored. */
static bool survey_records(struct survey *survey, GError **error)
{
    struct source *source = history_source(survey->history);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = attribution_inputs(ATTRIBUTED_FIELDS) | filter_fields(survey->filter) |
                       FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) |
                       FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_EXPIRES);
    return plan_selection(source, survey->filter, &selection, error) &&
           source->scan(source, &selection, survey_record, survey, error);
}

static int by_start(const void *left, const void *right)
{
    const struct unended_task *a = *(const struct unended_task *const *)left;
    const struct unended_task *b = *(const struct unended_task *const *)right;
    return COMPARE(a->index, b->index);
}

/* An end may have come before its start, or lie outside the filter. */
static bool list_unended(struct survey *survey, int64_t now, GError **error)
{
    struct coverage *report = survey->report;
    g_autoptr(Filter) ends = filter_new();
    filter_require(ends, FIELD_KIND, UINT64_C(1) << KIND_TASK_END);
    const field_set wanted =
        FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_COMPONENT);
    if (g_hash_table_size(report->open_tasks) > 0 &&
        !history_scan(survey->history, ends, wanted, close_task, survey, error))
        return false;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, report->open_tasks);
    for (gpointer value = NULL; g_hash_table_iter_next(&entries, NULL, &value);) {
        const struct unended_task *task = value;
        if (task->deadline != INT64_MAX && task->deadline > now)
            report->running++;
        else
            g_ptr_array_add(report->unended, value);
    }
    g_ptr_array_sort(report->unended, by_start);
    return true;
}

static int by_name(const void *left, const void *right)
{
    const struct sighting *a = *(const struct sighting *const *)left;
    const struct sighting *b = *(const struct sighting *const *)right;
    const int order = strcmp(a->source, b->source);
    return order != 0 ? order : g_strcmp0(a->tenant, b->tenant);
}

static void finish_sources(struct survey *survey)
{
    const struct counters *counters = gaps_counters(survey->report->loaded);
    for (size_t i = 0; i < counters_size(counters); i++) {
        const struct counter *counter = counters_at(counters, i);
        struct sighting *sighting = g_hash_table_lookup(
            survey->sightings, tenant_key(survey->key, counter->tenant, counter->source));
        if (sighting)
            sighting->numbering = holes_find(counter, NULL);
    }
    g_ptr_array_sort(survey->report->sources, by_name);
}

static bool list_gaps(struct coverage *report, struct source *source, const struct filter *filter,
                      const struct expectation *expectation, GError **error)
{
    report->silences = g_array_new(false, false, sizeof(struct gap));
    report->loaded = gaps_load(source, error);
    if (!report->loaded || !silences_find(source, expectation, filter_period(filter).until,
                                          report->silences, &report->memory, error))
        return false;
    report->gaps = gaps_matching(report->loaded, filter, GAP_FILTER_FIELDS);
    for (guint i = 0; i < report->silences->len; i++) {
        struct gap *silence = &g_array_index(report->silences, struct gap, i);
        if (gap_matches(silence, filter, GAP_FILTER_FIELDS))
            g_ptr_array_add(report->gaps, silence);
    }
    g_ptr_array_sort(report->gaps, gap_pointers_by_time);
    return true;
}

bool coverage_compute(struct coverage *report, struct history *history, const struct filter *filter,
                      const struct expectation *expectation, GError **error)
{
    report->sources = g_ptr_array_new();
    report->unended = g_ptr_array_new();
    report->open_tasks = text_table_new(g_free, unended_task_free);
    g_autoptr(Registry) registry = registry_load(history_source(history), error);
    g_autoptr(GHashTable) sightings = text_table_new(NULL, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    struct survey survey = { report, history, filter, registry, sightings, key };
    if (!registry || !list_gaps(report, history_source(history), filter, expectation, error) ||
        !survey_records(&survey, error))
        return false;
    finish_sources(&survey);
    return list_unended(&survey, expectation->now, error);
}

void coverage_clear(struct coverage *report)
{
    g_clear_pointer(&report->sources, g_ptr_array_unref);
    g_clear_pointer(&report->gaps, g_ptr_array_unref);
    g_clear_pointer(&report->unended, g_ptr_array_unref);
    g_clear_pointer(&report->loaded, gaps_free);
    g_clear_pointer(&report->silences, g_array_unref);
    g_clear_pointer(&report->open_tasks, g_hash_table_unref);
    arena_clear(&report->memory);
}
