#include "query/coverage/coverage.h"

#include "base/hash_table.h"
#include "event/event_order.h"
#include "policy/task_state.h"
#include "query/attribution/attribution.h"
#include "query/coverage/pruned.h"
#include "query/filter/plan.h"
#include "query/registry.h"

struct coverage_scan {
    struct coverage *report;
    struct history *history;
    const struct filter *filter;
    const struct registry *registry;
    GHashTable *stats_by_source;
    GString *key;
};

static struct source_stats *stats_of(struct coverage_scan *scan, const char *source,
                                     const char *tenant)
{
    const char *key = tenant_key(scan->key, tenant, source);
    struct source_stats *stats = g_hash_table_lookup(scan->stats_by_source, key);
    if (stats)
        return stats;
    struct arena *memory = &scan->report->memory;
    stats = arena_new(memory, struct source_stats, 1);
    *stats = (struct source_stats){
        .source = arena_strdup(memory, source),
        .tenant = arena_strdup(memory, tenant),
        .first = INT64_MAX,
        .last = INT64_MIN,
    };
    g_hash_table_insert(scan->stats_by_source, arena_strdup(memory, key), stats);
    g_ptr_array_add(scan->report->sources, stats);
    return stats;
}

static void count_event(struct coverage_scan *scan, const struct event *record, const char *tenant)
{
    struct source_stats *stats = stats_of(scan, event_text(record, FIELD_SOURCE), tenant);
    const enum kind kind = event_kind(record);
    const bool unattributed = !event_has(record, FIELD_PRINCIPAL) && kind != KIND_HEARTBEAT &&
                              kind != KIND_GAP && !kind_is_span(kind);
    stats->components |= (uint16_t)(1U << event_component(record));
    stats->events++;
    stats->heartbeats += kind == KIND_HEARTBEAT;
    stats->unattributed += unattributed;
    scan->report->unattributed += unattributed;
    /* A further named counter is no restart. */
    if (event_has(record, FIELD_SEQ) && event_counter(record))
        stats->numbering.sequences = 1;
    stats->first = MIN(stats->first, event_time(record));
    stats->last = MAX(stats->last, event_time(record));
}

static enum visit visit_record(struct event *record, void *context, GError **error)
{
    struct coverage_scan *scan = context;
    const enum component component = event_component(record);
    if (component == COMPONENT_MODEL || component == COMPONENT_LOG ||
        !event_has(record, FIELD_SOURCE))
        return VISIT_NEXT;
    const char *named_tenant = event_text(record, FIELD_TENANT);
    if (!history_attribute(scan->history, record, error))
        return VISIT_FAIL;
    if (!filter_matches(scan->filter, record))
        return VISIT_NEXT;
    count_event(scan, record, named_tenant);
    if (event_kind(record) == KIND_TASK_START && event_has(record, FIELD_TASK))
        unended_add_start(scan->report->unended, record,
                          task_deadline(record, task_template(record, scan->registry)));
    return VISIT_NEXT;
}

/* This scans stored records and attributes them itself, because an event source is identified by
 * its stored tenant, not its attributed one. */
static bool scan_records(struct coverage_scan *scan, GError **error)
{
    struct record_source *source = history_source(scan->history);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = TASK_BOUNDS_FIELDS;
    selection.fields |= attribution_inputs(ATTRIBUTED_FIELDS, TRACES_OF_SPANS) |
                        filter_fields(scan->filter) | FIELD_BIT(FIELD_SOURCE) |
                        FIELD_BIT(FIELD_EXPIRES) |
                        (FIELD_BIT(FIELD_RECEIVED) & ~task_fields_unneeded(scan->registry));
    enum trace_use use = TRACES_UNUSED;
    return history_trace_use(scan->history, &use, error) &&
           plan_selection(source, use, scan->filter, &selection, error) &&
           source->scan(source, &selection, visit_record, scan, error);
}

static int by_name(const void *left, const void *right)
{
    const struct source_stats *a = *(const struct source_stats *const *)left;
    const struct source_stats *b = *(const struct source_stats *const *)right;
    const int order = strcmp(a->source, b->source);
    return order != 0 ? order : g_strcmp0(a->tenant, b->tenant);
}

static void add_named_counter(struct coverage_scan *scan, const struct named_counter *counter)
{
    const struct numbering own = seq_gaps_find_named(counter, NULL);
    for (guint i = 0; i < counter->origins->len; i++) {
        const struct counter_origin *origin =
            &g_array_index(counter->origins, struct counter_origin, i);
        struct source_stats *stats = g_hash_table_lookup(
            scan->stats_by_source, tenant_key(scan->key, origin->tenant, origin->source));
        if (!stats)
            continue;
        struct numbering *all = &stats->numbering;
        all->missing += MIN(own.missing, (uint64_t)INTEGER_MAX - all->missing);
        all->repeated += own.repeated;
    }
}

static void finish_sources(struct coverage_scan *scan)
{
    const struct counters *counters = gaps_counters(scan->report->loaded);
    for (size_t i = 0; i < counters_size(counters); i++) {
        const struct counter *counter = counters_at(counters, i);
        struct source_stats *stats = g_hash_table_lookup(
            scan->stats_by_source, tenant_key(scan->key, counter->tenant, counter->source));
        if (stats && !counter->claimant)
            stats->numbering = seq_gaps_find(counter, NULL);
    }
    const struct named_counters *named = counters_named(counters);
    for (size_t i = 0; i < named_counters_size(named); i++)
        add_named_counter(scan, named_counters_at(named, i));
    g_ptr_array_sort(scan->report->sources, by_name);
}

static bool list_gaps(struct coverage *report, struct record_source *source,
                      const struct filter *filter, const struct expectation *expectation,
                      GError **error)
{
    const struct period period = filter_period(filter);
    report->found = g_array_new(false, false, sizeof(struct gap));
    report->loaded = gaps_load(source, error);
    if (!report->loaded || !pruned_find(source, period, report->found, error) ||
        !silences_find(source, expectation, period.until, report->found, &report->memory, error))
        return false;
    report->gaps = gaps_matching(report->loaded, filter, GAP_FILTER_FIELDS);
    gaps_add_matching(report->gaps, report->found, filter, GAP_FILTER_FIELDS);
    return true;
}

bool coverage_compute(struct coverage *report, struct history *history, const struct filter *filter,
                      const struct expectation *expectation, GError **error)
{
    report->sources = g_ptr_array_new();
    report->unended = unended_new();
    g_autoptr(Registry) registry = registry_load(history_source(history), error);
    g_autoptr(GHashTable) stats_by_source = string_map_new(NULL, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    struct coverage_scan scan = { report, history, filter, registry, stats_by_source, key };
    if (!registry || !list_gaps(report, history_source(history), filter, expectation, error) ||
        !scan_records(&scan, error) ||
        !completeness_compute(&report->calls, history, filter, error))
        return false;
    finish_sources(&scan);
    return unended_finish(report->unended, history, expectation->now, &report->tasks, error);
}

void coverage_clear(struct coverage *report)
{
    g_clear_pointer(&report->sources, g_ptr_array_unref);
    g_clear_pointer(&report->gaps, g_ptr_array_unref);
    g_clear_pointer(&report->unended, unended_free);
    g_clear_pointer(&report->loaded, gaps_free);
    g_clear_pointer(&report->found, g_array_unref);
    completeness_clear(&report->calls);
    arena_clear(&report->memory);
}

bool coverage_is_incomplete(const struct coverage *report, struct period asked)
{
    for (guint i = 0; i < report->gaps->len; i++)
        if (((const struct gap *)report->gaps->pdata[i])->type != GAP_PRUNED ||
            asked.since != INT64_MIN)
            return true;
    return report->tasks.listed > 0;
}
