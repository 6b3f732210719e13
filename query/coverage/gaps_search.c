/* Finds the gaps that touch a period, a filter or a run. */
#include "base/hash_table.h"
#include "event/event_order.h"
#include "query/coverage/gaps_internal.h"
#include "query/coverage/removed.h"

/* A gap that ends just as the period begins is outside it, unless a pruned record had that time. */
bool gap_overlaps(const struct gap *gap, struct period period)
{
    return gap->time < period.until && (gap->time >= period.since || gap->until > period.since ||
                                        (gap->type == GAP_PRUNED && gap->until == period.since));
}

struct search {
    struct period period;
    bool (*wanted)(const struct gap *gap, void *context);
    void *context;
    GPtrArray *found;
};

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the count */
static void search_tree(const struct gaps *gaps, guint first, guint end, struct search *search)
{
    const guint root = first + (end - first) / 2;
    if (first == end || gaps->latest_until[root] < search->period.since ||
        gap_at(gaps, first)->time >= search->period.until)
        return;
    search_tree(gaps, first, root, search);
    const struct gap *gap = gap_at(gaps, root);
    if (gap_overlaps(gap, search->period) && search->wanted(gap, search->context))
        g_ptr_array_add(search->found, (gpointer)gap);
    search_tree(gaps, root + 1, end, search);
}

static GPtrArray *find(const struct gaps *gaps, struct search search)
{
    search.found = g_ptr_array_new();
    search_tree(gaps, 0, gaps->items->len, &search);
    return search.found;
}

static bool gap_matches(const struct gap *gap, const struct filter *filter, field_set applied)
{
    struct event known;
    event_init(&known);
    event_set_text(&known, FIELD_SOURCE, gap->source);
    event_set_text(&known, FIELD_TENANT, gap->tenant);
    event_set_text(&known, FIELD_SENDER, gap->sender);
    if (gap->component != COMPONENT_UNKNOWN)
        event_set_number(&known, FIELD_COMPONENT, gap->component);
    return gap_overlaps(gap, filter_period(filter)) &&
           filter_matches_on(filter, &known, known.present & applied);
}

struct conditions {
    const struct filter *filter;
    field_set applied;
};

static bool meets_conditions(const struct gap *gap, void *context)
{
    const struct conditions *conditions = context;
    return gap_matches(gap, conditions->filter, conditions->applied);
}

GPtrArray *gaps_matching(const struct gaps *gaps, const struct filter *filter, field_set applied)
{
    struct conditions conditions = { filter, applied };
    return find(gaps,
                (struct search){ filter_period(filter), meets_conditions, &conditions, NULL });
}

void gaps_add_matching(GPtrArray *list, const GArray *others, const struct filter *filter,
                       field_set applied)
{
    for (guint i = 0; i < others->len; i++)
        if (gap_matches(&g_array_index(others, struct gap, i), filter, applied))
            g_ptr_array_add(list, &g_array_index(others, struct gap, i));
    g_ptr_array_sort(list, gap_pointers_by_time);
}

static bool may_concern_tenant(const struct gap *gap, void *tenant)
{
    return gap->type != GAP_REMOVED && gap->type != GAP_SAMPLED &&
           (!gap->tenant || !tenant || g_str_equal(gap->tenant, tenant));
}

bool task_counters_add(struct task_counters *counters, const struct event *record)
{
    const char *name = event_component(record) == COMPONENT_MODEL ? NULL : event_counter(record);
    if (!name)
        return false;
    counters->names = counters->names ? counters->names : string_map_new(g_free, NULL);
    if (!g_hash_table_contains(counters->names, name))
        g_hash_table_add(counters->names, g_strdup(name));
    return event_component(record) == COMPONENT_HARNESS;
}

void task_counters_add_run(struct task_counters *counters, const struct run *run)
{
    bool is_numbered = false;
    for (size_t i = 0; i < run->record_count; i++)
        is_numbered |= task_counters_add(counters, run->records[i]);
    counters->has_unnumbered_task |= !is_numbered;
}

void task_counters_clear(struct task_counters *counters)
{
    g_clear_pointer(&counters->names, g_hash_table_unref);
}

static bool has_counter(const struct task_counters *counters, const char *name)
{
    return counters->names && g_hash_table_contains(counters->names, name);
}

void gaps_keep_counters(GPtrArray *list, const struct task_counters *counters)
{
    if (!counters->names || counters->has_unnumbered_task)
        return;
    gint kept = 0;
    for (guint i = 0; i < list->len; i++) {
        const struct gap *gap = list->pdata[i];
        if (!gap->counter || has_counter(counters, gap->counter))
            list->pdata[kept++] = list->pdata[i];
    }
    g_ptr_array_set_size(list, kept);
}

GPtrArray *gaps_during(const struct gaps *gaps, const struct run *run, const char *tenant)
{
    GPtrArray *found =
        find(gaps, (struct search){ run_period(run), may_concern_tenant, (void *)tenant, NULL });
    g_auto(TaskCounters) counters = { 0 };
    if (found->len > 0)
        task_counters_add_run(&counters, run);
    gaps_keep_counters(found, &counters);
    return found;
}

struct task_lookup {
    const char *task;
    struct digester *digester;
};

static bool took_from_task(const struct gap *gap, void *context)
{
    const struct task_lookup *lookup = context;
    if (!gap->tasks || !lookup->digester)
        return gap->type == GAP_REMOVED;
    g_autofree char *digest = removed_task_digest(lookup->digester, lookup->task);
    return g_hash_table_contains(gap->tasks, digest);
}

void gaps_add_removals(const struct gaps *gaps, const char *task, struct period period,
                       GPtrArray *found)
{
    if (!task || !gaps->last_tasks)
        return;
    /* All that is left of the task may be its last record, at the very end of the gap. */
    period.since -= period.since > INT64_MIN;
    struct task_lookup lookup = { task, gaps->digester };
    g_autoptr(GPtrArray) removals =
        find(gaps, (struct search){ period, took_from_task, &lookup, NULL });
    for (guint i = 0; i < removals->len; i++) {
        if (g_ptr_array_find(found, removals->pdata[i], NULL))
            continue;
        g_ptr_array_add(found, removals->pdata[i]);
        g_ptr_array_sort(found, gap_pointers_by_time);
    }
}

struct period run_period(const struct run *run)
{
    struct period period = { INT64_MAX, INT64_MIN };
    for (size_t i = 0; i < run->record_count; i++) {
        if (event_component(run->records[i]) == COMPONENT_MODEL)
            continue;
        period.since = MIN(period.since, event_time(run->records[i]));
        period.until = MAX(period.until, event_time(run->records[i]) + 1);
    }
    if (run->end) {
        /* The end of an agent's span is later than its record. */
        period.until = MAX(period.until, event_time(run->end) + 1);
    } else {
        const bool expires = run->start && event_has(run->start, FIELD_EXPIRES);
        period.until =
            expires ? MAX(period.until, event_number(run->start, FIELD_EXPIRES)) : INT64_MAX;
    }
    return period;
}

/* Who reported a run. It is worked out only once a gap falls in the run's time. */
struct reporters {
    const struct run *run;
    const char *tenant;
    GHashTable *sources, *senders;
    struct task_counters counters;
};

static void list_reporters(struct reporters *reporters)
{
    reporters->sources = string_map_new(NULL, NULL);
    reporters->senders = string_map_new(NULL, NULL);
    task_counters_add_run(&reporters->counters, reporters->run);
    for (size_t i = 0; i < reporters->run->record_count; i++) {
        const struct event *record = reporters->run->records[i];
        if (event_component(record) == COMPONENT_MODEL)
            continue;
        if (event_has(record, FIELD_TENANT))
            reporters->tenant = event_text(record, FIELD_TENANT);
        if (event_has(record, FIELD_SOURCE))
            g_hash_table_add(reporters->sources, (gpointer)event_text(record, FIELD_SOURCE));
        if (event_has(record, FIELD_SENDER))
            g_hash_table_add(reporters->senders, (gpointer)event_text(record, FIELD_SENDER));
    }
}

static bool concerns_reporter(const struct gap *gap, void *context)
{
    struct reporters *reporters = context;
    if (gap->type == GAP_REMOVED || gap->type == GAP_SAMPLED)
        return false;
    if (!reporters->sources)
        list_reporters(reporters);
    if (gap->counter)
        return has_counter(&reporters->counters, gap->counter);
    if (gap->tenant && g_strcmp0(gap->tenant, reporters->tenant) != 0)
        return false;
    /* Refused input that names no source is noted under its sender's name, or under none. */
    if (gap->sender && (!gap->source || g_str_equal(gap->source, gap->sender)) &&
        g_hash_table_contains(reporters->senders, gap->sender))
        return true;
    return gap->source ? g_hash_table_contains(reporters->sources, gap->source) : !gap->sender;
}

GPtrArray *gaps_touching_run(const struct gaps *gaps, const struct run *run)
{
    struct reporters reporters = { .run = run };
    GPtrArray *found =
        find(gaps, (struct search){ run_period(run), concerns_reporter, &reporters, NULL });
    g_clear_pointer(&reporters.sources, g_hash_table_unref);
    g_clear_pointer(&reporters.senders, g_hash_table_unref);
    task_counters_clear(&reporters.counters);
    gaps_add_removals(gaps, run->id, run_period(run), found);
    return found;
}
