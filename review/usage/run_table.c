#include "review/usage/run_table.h"

#include "base/order.h"
#include "policy/task_state.h"

void run_table_init(struct run_table *table)
{
    *table = (struct run_table){ .rows = g_array_new(FALSE, FALSE, sizeof(struct run_row)) };
}

void run_table_clear(struct run_table *table)
{
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->by_time, g_free);
}

struct run_row run_row_without_template(const struct run *run)
{
    return (struct run_row){ .time = event_time(run_start_or_first(run)),
                             .record = event_index(run->records[0]),
                             .ending = run_ending(run),
                             .is_success = run_ending(run) != ENDING_FAILURE };
}

uint32_t run_table_add(struct run_table *table, struct run_row row)
{
    g_array_append_val(table->rows, row);
    return table->rows->len - 1;
}

static int compare_by_time(gconstpointer left, gconstpointer right, gpointer table)
{
    return COMPARE(run_table_at(table, *(const uint32_t *)left)->time,
                   run_table_at(table, *(const uint32_t *)right)->time);
}

void run_table_finish(struct run_table *table)
{
    const uint32_t count = table->rows->len;
    GArray *order = run_list_new();
    for (uint32_t i = 0; i < count; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_by_time, table);
    table->by_time = (void *)g_array_free(order, FALSE);
    g_autoptr(GArray) times = g_array_sized_new(FALSE, FALSE, sizeof(int64_t), count);
    for (uint32_t rank = 0; rank < count; rank++) {
        struct run_row *row = &g_array_index(table->rows, struct run_row, table->by_time[rank]);
        row->rank = rank;
        table->counted += run_row_counts(row);
        g_array_append_val(times, row->time);
    }
    table->trusted = trusted_period(times);
}

struct rank_range run_table_ranks(const struct run_table *table, const struct run_set *runs)
{
    struct rank_range range = { UINT32_MAX, 0 };
    g_autoptr(GArray) list = run_set_list(runs, run_list_new());
    for (guint i = 0; i < list->len; i++) {
        const uint32_t rank = run_table_at(table, run_list_at(list, i))->rank;
        range = (struct rank_range){ MIN(range.first, rank), MAX(range.last, rank) };
    }
    return range;
}

/* "A few" is up to a fifth. "Far" is beyond a pause that is over two days, and over twice as long
 * as any among the other runs. */
struct period trusted_period(const GArray *times)
{
    const guint count = times->len;
    if (count == 0)
        return (struct period){ 0, 1 };
    const int64_t *time = &g_array_index(times, int64_t, 0);
    guint first = count / 5;
    guint last = count - 1 - first;
    int64_t longest = G_TIME_SPAN_DAY;
    for (guint i = first; i < last; i++)
        longest = MAX(longest, time[i + 1] - time[i]);
    while (first > 0 && time[first] - time[first - 1] <= 2 * longest)
        first--;
    while (last + 1 < count && time[last + 1] - time[last] <= 2 * longest)
        last++;
    return (struct period){ time[first], time[last] + 1 };
}

enum ending run_ending(const struct run *run)
{
    if (!run->end || !event_has(run->end, FIELD_OUTCOME))
        return ENDING_EXCLUDED;
    return event_number(run->end, FIELD_OUTCOME) == OUTCOME_SUCCESS ? ENDING_SUCCESS
                                                                    : ENDING_FAILURE;
}

bool run_is_success(const struct run *run, bool count_unknown)
{
    const enum ending ending = run_ending(run);
    const bool may_count = count_unknown && run->end && !end_stopped_by(run->end);
    return ending == ENDING_SUCCESS || (may_count && ending == ENDING_EXCLUDED);
}

bool run_is_since(const struct run *run, int64_t since)
{
    for (size_t i = 0; i < run->record_count; i++)
        if (event_time(run->records[i]) >= since &&
            event_component(run->records[i]) != COMPONENT_MODEL)
            return true;
    return false;
}
