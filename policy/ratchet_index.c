/* Only one source's records have an exact order, so each record is indexed twice: among those of
 * its source, and among those of all sources, where clocks decide. */
#include "policy/ratchet_index.h"

#include "base/hash_table.h"
#include "base/order.h"

struct entry {
    int64_t version;
    const struct event *earliest; /* of the records with this version or a higher one */
};

struct ratchet_index {
    enum kind kind;
    GHashTable *by_source; /* arrays of entries, the highest version first */
    GHashTable *by_clock;
};

static char *key_of(const struct ratchet_index *index, enum component component,
                    const struct event *clock)
{
    g_autofree char *source = clock ? event_clock_key(clock) : NULL;
    return g_strdup_printf("%d:%s", index->kind == KIND_RATCHET_ACK ? (int)component : 0,
                           source ? source : "");
}

static void entries_free(void *entries)
{
    g_array_unref(entries);
}

static bool is_earlier(const struct event *left, const struct event *right, bool by_clock)
{
    const enum order order = by_clock ? ORDER_UNSURE : order_of(left, right, 0);
    return order == ORDER_UNSURE ? records_compare_by_time(left, right) < 0 : order == ORDER_BEFORE;
}

static void add_entry(struct ratchet_index *index, const struct event *record, bool by_clock)
{
    GHashTable *table = by_clock ? index->by_clock : index->by_source;
    g_autofree char *key = key_of(index, event_component(record), by_clock ? NULL : record);
    struct entry entry = { .version = event_ratchet(record), .earliest = record };
    GArray *entries = g_hash_table_lookup(table, key);
    if (entries) {
        const struct event *above = g_array_index(entries, struct entry, entries->len - 1).earliest;
        if (is_earlier(above, record, by_clock))
            entry.earliest = above;
    } else {
        entries = g_array_new(false, false, sizeof entry);
        g_hash_table_insert(table, g_steal_pointer(&key), entries);
    }
    g_array_append_val(entries, entry);
}

static int highest_first(const void *left, const void *right)
{
    const int64_t a = event_ratchet(*(const struct event *const *)left);
    const int64_t b = event_ratchet(*(const struct event *const *)right);
    return COMPARE(b, a);
}

struct ratchet_index *ratchet_index_new(const struct event *const *records, size_t count,
                                        enum kind kind)
{
    struct ratchet_index *index = g_new(struct ratchet_index, 1);
    *index = (struct ratchet_index){
        .kind = kind,
        .by_source = string_map_new(g_free, entries_free),
        .by_clock = string_map_new(g_free, entries_free),
    };
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (event_is_reported(records[i], kind) && !event_is_offline(records[i]) &&
            event_has(records[i], FIELD_RATCHET))
            g_ptr_array_add(sorted, (gpointer)records[i]);
    g_ptr_array_sort(sorted, highest_first);
    for (size_t i = 0; i < sorted->len; i++) {
        add_entry(index, sorted->pdata[i], false);
        add_entry(index, sorted->pdata[i], true);
    }
    return index;
}

void ratchet_index_free(struct ratchet_index *index)
{
    if (!index)
        return;
    g_hash_table_unref(index->by_source);
    g_hash_table_unref(index->by_clock);
    g_free(index);
}

static const struct event *earliest_from(const GArray *entries, int64_t version)
{
    size_t low = 0;
    for (size_t high = entries ? entries->len : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (g_array_index(entries, struct entry, middle).version >= version)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? g_array_index(entries, struct entry, low - 1).earliest : NULL;
}

struct reached ratchet_index_reached(const struct ratchet_index *index, enum component component,
                                     int64_t version, const struct event *moment, int64_t skew)
{
    g_autofree char *own = key_of(index, component, moment);
    g_autofree char *all = key_of(index, component, NULL);
    const struct event *const candidates[] = {
        earliest_from(g_hash_table_lookup(index->by_source, own), version),
        earliest_from(g_hash_table_lookup(index->by_clock, all), version),
    };
    struct reached best = { .order = ORDER_AFTER };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        if (!candidates[i])
            continue;
        const enum order order = order_of(candidates[i], moment, skew);
        if (!best.record || order < best.order)
            best = (struct reached){ candidates[i], order };
    }
    return best;
}
