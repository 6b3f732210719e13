#include "query/audit/restarts.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "event/event_order.h"
#include "query/audit/sequence.h"
#include "query/coverage/seq_gaps.h"

static void free_times(void *times)
{
    g_array_unref(times);
}

static void note_restarts(GHashTable *restarts, const struct counter *counter)
{
    GArray *times = g_hash_table_lookup(restarts, counter->source);
    if (!times) {
        times = g_array_new(false, false, sizeof(int64_t));
        g_hash_table_insert(restarts, g_strdup(counter->source), times);
    }
    for (guint i = 0; i < counter->ranges->len; i++) {
        const struct seq_range *range = &g_array_index(counter->ranges, struct seq_range, i);
        if (range->first <= 1)
            g_array_append_vals(times, &range->first_time, 1);
    }
    g_array_sort(times, compare_int64);
}

GHashTable *restarts_load(struct record_source *source, GError **error)
{
    g_autoptr(Counters) counters = source->counters(source, error);
    if (!counters)
        return NULL;
    GHashTable *restarts = string_map_new(g_free, free_times);
    for (size_t i = 0; i < counters_size(counters); i++)
        if (seq_gaps_find(counters_at(counters, i), NULL).sequences > 1)
            note_restarts(restarts, counters_at(counters, i));
    return restarts;
}

/* For bsearch(): equal if the time lies after the first of two records, and not after the second.
 */
static int compare_with_pair(const void *key, const void *element)
{
    const struct event *const *pair = key;
    const int64_t time = *(const int64_t *)element;
    return time <= event_time(pair[0]) ? 1 : time > event_time(pair[1]) ? -1 : 0;
}

/* A small fall may be the run's own numbers, put out of order by a step of the clock. */
static bool has_restart(const GPtrArray *records, const GArray *times)
{
    for (guint i = 0; i + 1 < records->len; i++) {
        const int64_t fall = event_number(records->pdata[i], FIELD_SEQ) -
                             event_number(records->pdata[i + 1], FIELD_SEQ);
        if (fall >= records->len && times->len > 0 &&
            bsearch(records->pdata + i, times->data, times->len, sizeof(int64_t),
                    compare_with_pair))
            return true;
    }
    return false;
}

static void drop_seq_of_source(gpointer source, gpointer group, gpointer restarts)
{
    GPtrArray *records = group;
    g_ptr_array_sort(records, record_pointers_by_time);
    if (!has_restart(records, g_hash_table_lookup(restarts, source)))
        return;
    for (guint i = 0; i < records->len; i++)
        event_unset(records->pdata[i], FIELD_SEQ);
}

void restarts_drop_seq(GHashTable *restarts, const struct run *run)
{
    if (g_hash_table_size(restarts) == 0)
        return;
    g_autoptr(GHashTable) by_source = groups_new();
    for (size_t i = 0; i < run->record_count; i++) {
        const char *source = event_text(run->records[i], FIELD_SOURCE);
        if (source && event_has(run->records[i], FIELD_SEQ) && !event_counter(run->records[i]) &&
            g_hash_table_contains(restarts, source))
            group_add(by_source, source, run->records[i]);
    }
    g_hash_table_foreach(by_source, drop_seq_of_source, restarts);
}
