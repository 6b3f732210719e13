#include "review/usage/held_grants.h"

#include "base/hash_table.h"

/* A ceiling is a string with a 1 for each of the newest grants that it holds, and otherwise a 0. */
struct held_grants {
    const struct template *newest;
    GPtrArray *ceilings;
    GHashTable *numbers;    /* by ceiling, plus 1 */
    GHashTable *by_version; /* the same for a whole template, which most runs hold */
    GHashTable *evidence;   /* by a string that says which of the ceilings hold a grant */
};

struct held_grants *held_grants_new(const struct template *newest)
{
    struct held_grants *held = g_new(struct held_grants, 1);
    *held = (struct held_grants){ newest, g_ptr_array_new_with_free_func(g_free),
                                  string_map_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                                  string_map_new(g_free, g_free) };
    return held;
}

void held_grants_free(struct held_grants *held)
{
    g_hash_table_unref(held->evidence);
    g_hash_table_unref(held->by_version);
    g_hash_table_unref(held->numbers);
    g_ptr_array_unref(held->ceilings);
    g_free(held);
}

static bool was_dispatched_with(const struct ceiling *ceiling, const struct grant *grant)
{
    const struct grant *same_id =
        ceiling->template ? template_grant(ceiling->template, grant->id) : NULL;
    return same_id && !ceiling_status(ceiling, same_id)->is_left_out &&
           (same_id == grant || grants_are_equivalent(same_id, grant));
}

static gpointer number_of(struct held_grants *held, const struct ceiling *ceiling)
{
    g_autofree char *text = g_strnfill(held->newest->grant_count, '0');
    for (size_t i = 0; i < held->newest->grant_count; i++)
        if (was_dispatched_with(ceiling, &held->newest->grants[i]))
            text[i] = '1';
    gpointer number = g_hash_table_lookup(held->numbers, text);
    if (number)
        return number;
    g_ptr_array_add(held->ceilings, text);
    number = GUINT_TO_POINTER(held->ceilings->len);
    g_hash_table_insert(held->numbers, g_steal_pointer(&text), number);
    return number;
}

uint32_t held_grants_note(struct held_grants *held, const struct task_state *task)
{
    const bool is_whole = !task->start || !event_has(task->start, FIELD_GRANTS);
    gpointer number =
        is_whole ? g_hash_table_lookup(held->by_version, task->ceiling.template) : NULL;
    if (!number) {
        number = number_of(held, &task->ceiling);
        if (is_whole)
            g_hash_table_insert(held->by_version, (gpointer)task->ceiling.template, number);
    }
    return GPOINTER_TO_UINT(number) - 1;
}

bool held_grants_has(const struct held_grants *held, const struct run_row *row, size_t grant)
{
    return ((const char *)held->ceilings->pdata[row->ceiling])[grant] == '1';
}

struct run_evidence held_grants_evidence_after(const struct held_grants *held,
                                               const struct run_table *runs, size_t grant,
                                               int64_t time, uint32_t position)
{
    struct run_evidence evidence = { .first_rank = UINT32_MAX };
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (uint32_t rank = 0; rank < runs->rows->len; rank++) {
        const struct run_row *row = run_table_at(runs, runs->by_time[rank]);
        if (row->time <= time || runs->by_time[rank] < position ||
            !held_grants_has(held, row, grant))
            continue;
        evidence.first_rank = MIN(evidence.first_rank, rank);
        evidence.with_gaps += row->is_success && row->has_gap;
        if (!run_row_counts(row))
            continue;
        const struct run_mark mark = { (uint64_t)rank + 1, row->ending, row->time,
                                       .is_task = true };
        run_count_add(&evidence.clean, &mark, row->record);
        g_array_append_val(times, row->time);
    }
    const struct period trusted = trusted_period(times);
    evidence.clean.first = trusted.since;
    evidence.clean.last = trusted.until - 1;
    return evidence;
}

const struct run_evidence *held_grants_evidence(struct held_grants *held,
                                                const struct run_table *runs, size_t grant)
{
    g_autofree char *holders = g_strnfill(held->ceilings->len, '0');
    for (guint i = 0; i < held->ceilings->len; i++)
        holders[i] = ((const char *)held->ceilings->pdata[i])[grant];
    struct run_evidence *evidence = g_hash_table_lookup(held->evidence, holders);
    if (!evidence) {
        evidence = g_new(struct run_evidence, 1);
        *evidence = held_grants_evidence_after(held, runs, grant, INT64_MIN, 0);
        g_hash_table_insert(held->evidence, g_steal_pointer(&holders), evidence);
    }
    return evidence;
}
