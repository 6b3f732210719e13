#include "query/audit/sequence.h"

#include "base/hash_table.h"

static int by_order(const void *left, const void *right)
{
    return order_of(*(const struct event *const *)left, *(const struct event *const *)right, 0);
}

/* Counters and clocks can contradict each other, so the second order is not total. The first sort
 * keeps the order of arrival from choosing between them. */
void sequence_sort(GPtrArray *records)
{
    g_ptr_array_sort(records, record_pointers_by_time);
    g_ptr_array_sort(records, by_order);
}

GPtrArray *sequence_of(const struct run *run, enum kind kind)
{
    GPtrArray *records = g_ptr_array_new();
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        const enum component component = event_component(record);
        if (component != COMPONENT_MODEL && component != COMPONENT_LOG &&
            (kind == KIND_UNKNOWN || event_kind(record) == kind))
            g_ptr_array_add(records, (void *)record);
    }
    sequence_sort(records);
    return records;
}

static void group_free(void *group)
{
    g_ptr_array_unref(group);
}

GHashTable *groups_new(void)
{
    return string_map_new(NULL, group_free);
}

void group_add(GHashTable *groups, const char *name, const void *member)
{
    GPtrArray *group = g_hash_table_lookup(groups, name);
    if (!group) {
        group = g_ptr_array_new();
        g_hash_table_insert(groups, (void *)name, group);
    }
    g_ptr_array_add(group, (void *)member);
}
