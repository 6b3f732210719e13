#include "query/coverage/removed_numbers.h"

#include "base/hash_table.h"
#include "event/event_order.h"
#include "query/coverage/removed.h"
#include "query/coverage/silence.h"
#include "store/catalog/named_counters.h"

struct removed_of_counter {
    char *name, *claimant;
    int64_t lowest_kept;
    GArray *removed; /* of struct seq_range */
    guint joined_count;
};

struct number_search {
    const GArray *ranges;
    GHashTable *counters; /* by claimant and name */
    GString *key;
};

static void removed_of_counter_free(void *element)
{
    struct removed_of_counter *counter = element;
    g_free(counter->name);
    g_free(counter->claimant);
    g_array_unref(counter->removed);
    g_free(counter);
}

static enum visit note_number(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct number_search *search = context;
    const char *name = event_has(record, FIELD_SEQ) ? event_counter(record) : NULL;
    if (!name || event_component(record) == COMPONENT_MODEL)
        return VISIT_NEXT;
    const char *claimant = counter_claimant(record);
    const char *key = tenant_key(search->key, claimant, name);
    struct removed_of_counter *counter = g_hash_table_lookup(search->counters, key);
    if (!counter) {
        counter = g_new(struct removed_of_counter, 1);
        *counter = (struct removed_of_counter){ g_strdup(name), g_strdup(claimant), INT64_MAX,
                                                seq_ranges_new(), 0 };
        g_hash_table_insert(search->counters, g_strdup(key), counter);
    }
    const int64_t seq = event_number(record, FIELD_SEQ);
    if (removed_includes(search->ranges, event_index(record)))
        seq_ranges_add(counter->removed, &(struct seq_range){ .first = seq, .last = seq },
                       &counter->joined_count);
    else
        counter->lowest_kept = MIN(counter->lowest_kept, seq);
    return VISIT_NEXT;
}

static void append_entries(json_t *numbers, const struct removed_of_counter *counter)
{
    seq_ranges_join(counter->removed);
    for (guint i = 0; i < counter->removed->len; i++) {
        const struct seq_range *range = &g_array_index(counter->removed, struct seq_range, i);
        if (range->last > counter->lowest_kept)
            json_array_append_new(numbers,
                                  json_pack("[sIIs*]", counter->name, (json_int_t)range->first,
                                            (json_int_t)range->last, counter->claimant));
    }
}

json_t *removed_numbers_find(struct record_source *source, const GArray *ranges, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_ATTRS) | FIELD_BIT(FIELD_COMPONENT) |
                       FIELD_BIT(FIELD_SENDER) | FIELD_BIT(FIELD_CLAIMED);
    g_autoptr(GHashTable) counters = string_map_new(g_free, removed_of_counter_free);
    g_autoptr(GString) key = g_string_new(NULL);
    struct number_search search = { ranges, counters, key };
    if (ranges->len > 0 && !source->scan(source, &selection, note_number, &search, error))
        return NULL;
    json_t *numbers = json_array();
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(counters);
    for (guint i = 0; i < keys->len; i++)
        append_entries(numbers, g_hash_table_lookup(counters, keys->pdata[i]));
    return numbers;
}
