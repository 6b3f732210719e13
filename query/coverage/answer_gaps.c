#include "query/coverage/answer_gaps.h"

#include "base/hash_table.h"
#include "query/coverage/pruned.h"

/* Digests tell two names apart only if one key made both. */
static bool may_be_among(const char *digest, GHashTable *digests, const char *key)
{
    return !digest || !g_str_has_prefix(digest, key) || g_hash_table_contains(digests, digest);
}

void answer_gaps_keep_principals(struct answer_gaps *gaps, const struct log_reader *reader,
                                 const struct filter *filter)
{
    GHashTable *asked = filter_exact_texts(filter, FIELD_PRINCIPAL);
    if (!asked || gaps->list->len == 0)
        return;
    struct digester *digester = redactor_digester(reader->redactor);
    g_autoptr(GHashTable) digests = string_map_new(g_free, NULL);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, asked);
    for (gpointer name = NULL; g_hash_table_iter_next(&entries, &name, NULL);) {
        g_hash_table_add(digests, gap_principal_digest(digester, name));
        for (const char *const *alias = aliases_names(reader->aliases, name); alias && *alias;
             alias++)
            g_hash_table_add(digests, gap_principal_digest(digester, *alias));
    }
    g_autofree char *key = gap_principal_digest(digester, "");
    strrchr(key, ':')[1] = '\0';
    gint kept = 0;
    for (guint i = 0; i < gaps->list->len; i++)
        if (may_be_among(((const struct gap *)gaps->list->pdata[i])->principal, digests, key))
            gaps->list->pdata[kept++] = gaps->list->pdata[i];
    g_ptr_array_set_size(gaps->list, kept);
}

static void select_gaps(struct answer_gaps *gaps, const struct filter *filter, field_set applied)
{
    g_clear_pointer(&gaps->list, g_ptr_array_unref);
    gaps->list = gaps_matching(gaps->loaded, filter, applied);
    gaps_add_matching(gaps->list, gaps->found, filter, applied);
}

bool answer_gaps_load(struct answer_gaps *gaps, const struct log_reader *reader,
                      const struct filter *filter, field_set applied, GError **error)
{
    g_autoptr(RecordSource) whole =
        reader->options.tenant ? record_source_from_snapshot(reader->snapshot) : NULL;
    struct record_source *source = whole ? whole : reader->source;
    const struct period period = filter_period(filter);
    gaps->found = g_array_new(false, false, sizeof(struct gap));
    source->memory_limit = reader->source->memory_limit;
    gaps->loaded = gaps_load_for_tenant(source, reader->options.tenant, error);
    if (!gaps->loaded || !pruned_find(source, period, gaps->found, error))
        return false;
    if (gaps->expected.sources &&
        !silences_find_expected(source, &gaps->expected, period, gaps->found, &gaps->memory, error))
        return false;
    /* Prunes and silences are the whole log's, so a tenant's reader learns only their periods. */
    for (guint i = 0; whole && i < gaps->found->len; i++)
        gap_hide_details(&g_array_index(gaps->found, struct gap, i));
    select_gaps(gaps, filter, applied);
    return true;
}

static void add_truncations(struct answer_gaps *gaps, const struct truncations *truncations)
{
    for (size_t i = 0; i < truncations->count; i++)
        g_ptr_array_add(gaps->list, (gpointer)&truncations->gaps[i]);
    g_ptr_array_sort(gaps->list, gap_pointers_by_time);
}

struct named_tasks {
    struct period period;
    struct task_counters *counters;
    GHashTable *ids;
};

static enum visit add_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct named_tasks *tasks = context;
    struct period *period = &tasks->period;
    task_counters_add_run(tasks->counters, run);
    if (run->id)
        g_hash_table_add(tasks->ids, g_strdup(run->id));
    const struct period own = run_period(run);
    *period = (struct period){ MIN(period->since, own.since), MAX(period->until, own.until) };
    return VISIT_NEXT;
}

/* Where the filter names its tasks and the log knows them, only their time and their counters
 * matter. */
static bool narrow_to_tasks(const struct log_reader *reader, struct task_counters *counters,
                            GError **error)
{
    GHashTable *ids = filter_exact_texts(reader->filter, FIELD_TASK);
    if (!ids)
        return true;
    g_autoptr(Filter) tasks = filter_new();
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, ids);
    for (gpointer id = NULL; g_hash_table_iter_next(&entries, &id, NULL);)
        filter_add_exact(tasks, FIELD_TASK, id);
    g_autoptr(GHashTable) known = string_map_new(g_free, NULL);
    struct named_tasks found = { { INT64_MAX, INT64_MIN }, counters, known };
    if (!history_runs(reader->history, tasks, GAP_RUN_FIELDS, add_run, &found, error))
        return false;
    counters->has_unnumbered_task |= g_hash_table_size(known) < g_hash_table_size(ids);
    const struct period ran = found.period;
    const struct period asked = filter_period(reader->filter);
    if (ran.since < ran.until)
        filter_set_period(reader->filter, (struct period){ MAX(asked.since, ran.since),
                                                           MIN(asked.until, ran.until) });
    return true;
}

bool answer_gaps_for_records(struct answer_gaps *gaps, const struct log_reader *reader,
                             GError **error)
{
    if (!answer_gaps_load(gaps, reader, reader->filter, GAP_FILTER_FIELDS, error))
        return false;
    if (gaps->list->len == 0)
        return true;
    const struct period asked = filter_period(reader->filter);
    g_auto(TaskCounters) counters = { 0 };
    if (!narrow_to_tasks(reader, &counters, error))
        return false;
    select_gaps(gaps, reader->filter, GAP_FILTER_FIELDS);
    gaps_keep_counters(gaps->list, &counters);
    answer_gaps_keep_principals(gaps, reader, reader->filter);
    filter_set_period(reader->filter, asked);
    return true;
}

/* Any source may have lost a part of a selected action, so only the period, the tenant and the
 * principal narrow the gaps. */
bool answer_gaps_for_actions(struct answer_gaps *gaps, const struct log_reader *reader,
                             const struct truncations *truncations, GError **error)
{
    if (!answer_gaps_load(gaps, reader, reader->filter, FIELD_BIT(FIELD_TENANT), error))
        return false;
    answer_gaps_keep_principals(gaps, reader, reader->filter);
    add_truncations(gaps, truncations);
    return true;
}

static struct filter *filter_of_timeline(const struct timeline *timeline)
{
    const struct timeline_task *root = timeline->tasks->pdata[0];
    struct period period = root->period;
    for (guint i = 1; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        period.since = MIN(period.since, task->period.since);
        period.until = MAX(period.until, task->period.until);
    }
    struct filter *filter = filter_new();
    filter_set_period(filter, period);
    if (root->tenant)
        filter_add_exact(filter, FIELD_TENANT, root->tenant);
    for (guint i = 0; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        if (task->principal && !task->claimed)
            filter_add_exact(filter, FIELD_PRINCIPAL, task->principal);
        else
            filter_add_absent(filter, FIELD_PRINCIPAL);
    }
    return filter;
}

static void keep_counters_of_timeline(GPtrArray *list, const struct timeline *timeline)
{
    g_auto(TaskCounters) counters = { 0 };
    g_autoptr(GHashTable) numbered = g_hash_table_new(NULL, NULL);
    for (guint i = 0; list->len > 0 && i < timeline->steps->len; i++) {
        const struct step *step = timeline->steps->pdata[i];
        struct event record;
        step_record(step, &record);
        bool is_numbered = task_counters_add(&counters, &record);
        for (const struct part *part = step->parts; part; part = part->next) {
            part_record(part, &record);
            is_numbered |= task_counters_add(&counters, &record);
        }
        if (is_numbered)
            g_hash_table_add(numbered, (gpointer)step->task);
    }
    counters.has_unnumbered_task = g_hash_table_size(numbered) < timeline->tasks->len;
    gaps_keep_counters(list, &counters);
}

/* A removal lists its tasks, so it counts only if it removed records of these. */
bool answer_gaps_for_timeline(struct answer_gaps *gaps, const struct log_reader *reader,
                              const struct timeline *timeline, GError **error)
{
    g_autoptr(Filter) filter = filter_of_timeline(timeline);
    if (!answer_gaps_load(gaps, reader, filter, FIELD_BIT(FIELD_TENANT), error))
        return false;
    answer_gaps_keep_principals(gaps, reader, filter);
    keep_counters_of_timeline(gaps->list, timeline);
    for (guint i = gaps->list->len; i-- > 0;)
        if (((const struct gap *)gaps->list->pdata[i])->type == GAP_REMOVED)
            g_ptr_array_remove_index_fast(gaps->list, i);
    for (guint i = 0; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        gaps_add_removals(gaps->loaded, task->id, task->period, gaps->list);
    }
    add_truncations(gaps, &timeline->truncations);
    return true;
}

void answer_gaps_clear(struct answer_gaps *gaps)
{
    g_clear_pointer(&gaps->list, g_ptr_array_unref);
    g_clear_pointer(&gaps->loaded, gaps_free);
    g_clear_pointer(&gaps->found, g_array_unref);
    arena_clear(&gaps->memory);
}
