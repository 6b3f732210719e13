/* Only one source's records have an exact order, so each record is filed twice: among those of its
 * source, and among those of all sources, where clocks decide. */
#include "query/audit/ratchet_index.h"

#include "base/hash_table.h"
#include "base/order.h"

struct rung {
    int64_t version;
    const struct event *earliest; /* of the records at this rung or above it */
};

struct ratchet_index {
    enum kind kind;
    GHashTable *by_source; /* arrays of rungs, the highest version first */
    GHashTable *by_clock;
};

static char *key_of(const struct ratchet_index *index, enum component component, const char *source)
{
    return g_strdup_printf("%d:%s", index->kind == KIND_RATCHET_ACK ? (int)component : 0,
                           source ? source : "");
}

static void rungs_free(void *rungs)
{
    g_array_unref(rungs);
}

static bool is_earlier(const struct event *left, const struct event *right, bool by_clock)
{
    const enum order order = by_clock ? ORDER_UNSURE : order_of(left, right, 0);
    return order == ORDER_UNSURE ? records_compare_by_time(left, right) < 0 : order == ORDER_BEFORE;
}

static void add_rung(struct ratchet_index *index, const struct event *record, bool by_clock)
{
    GHashTable *table = by_clock ? index->by_clock : index->by_source;
    g_autofree char *key =
        key_of(index, event_component(record), by_clock ? NULL : event_text(record, FIELD_SOURCE));
    struct rung rung = { .version = version_of(record), .earliest = record };
    GArray *rungs = g_hash_table_lookup(table, key);
    if (rungs) {
        const struct event *above = g_array_index(rungs, struct rung, rungs->len - 1).earliest;
        if (is_earlier(above, record, by_clock))
            rung.earliest = above;
    } else {
        rungs = g_array_new(false, false, sizeof rung);
        g_hash_table_insert(table, g_steal_pointer(&key), rungs);
    }
    g_array_append_val(rungs, rung);
}

static int highest_first(const void *left, const void *right)
{
    const int64_t a = version_of(*(const struct event *const *)left);
    const int64_t b = version_of(*(const struct event *const *)right);
    return COMPARE(b, a);
}

struct ratchet_index *ratchet_index_new(const struct run *run, enum kind kind)
{
    struct ratchet_index *index = g_new(struct ratchet_index, 1);
    *index = (struct ratchet_index){
        .kind = kind,
        .by_source = string_map_new(g_free, rungs_free),
        .by_clock = string_map_new(g_free, rungs_free),
    };
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (size_t i = 0; i < run->record_count; i++)
        if (is_enforced(run->records[i], kind) && event_has(run->records[i], FIELD_RATCHET))
            g_ptr_array_add(records, (gpointer)run->records[i]);
    g_ptr_array_sort(records, highest_first);
    for (size_t i = 0; i < records->len; i++) {
        add_rung(index, records->pdata[i], false);
        add_rung(index, records->pdata[i], true);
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

static const struct event *earliest_from(const GArray *rungs, int64_t version)
{
    size_t low = 0;
    for (size_t high = rungs ? rungs->len : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (g_array_index(rungs, struct rung, middle).version >= version)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? g_array_index(rungs, struct rung, low - 1).earliest : NULL;
}

struct reached ratchet_index_reached(const struct ratchet_index *index, enum component component,
                                     int64_t version, const struct event *moment, int64_t skew)
{
    g_autofree char *own = key_of(index, component, event_text(moment, FIELD_SOURCE));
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
