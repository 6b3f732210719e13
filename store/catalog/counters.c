#include "store/catalog/counters.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "event/event_order.h"

#include <stdlib.h>

enum {
    RECENT_SLOTS = 256,
    SLACK = 64, /* ranges are merged again at twice the merged count plus this */
};

struct counter_state {
    struct counter counter;
    GArray *restarts; /* times; sorted and distinct after merge_ranges() */
    int64_t latest_restart;
    uint64_t end; /* past the index of its last record */
    guint merged_count;
    bool changed, rereading;
};

struct counters {
    GHashTable *sources; /* source -> tenant (or "") -> struct counter_state */
    GPtrArray *states;
    struct named_counters *named;
    struct arena names;
    /* By a cheap hash; a collision only costs a look-up. */
    struct counter_state *recent[RECENT_SLOTS];
    bool rereading;
};

static void state_free(void *element)
{
    struct counter_state *state = element;
    g_array_unref(state->counter.ranges);
    g_array_unref(state->restarts);
    g_clear_pointer(&state->counter.claims, g_ptr_array_unref);
    g_free(state);
}

struct counters *counters_new(void)
{
    struct counters *counters = g_new0(struct counters, 1);
    counters->sources = string_map_new(NULL, (GDestroyNotify)g_hash_table_unref);
    counters->states = g_ptr_array_new_with_free_func(state_free);
    counters->named = named_counters_new();
    return counters;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    g_hash_table_unref(counters->sources);
    g_ptr_array_unref(counters->states);
    named_counters_free(counters->named);
    arena_clear(&counters->names);
    g_free(counters);
}

size_t counters_size(const struct counters *counters)
{
    return counters->states->len;
}

const struct counter *counters_at(const struct counters *counters, size_t position)
{
    return counters->states->pdata[position];
}

struct named_counters *counters_named(const struct counters *counters)
{
    return counters->named;
}

void counters_keep_tenant(struct counters *counters, const char *tenant)
{
    named_counters_keep_tenant(counters->named, tenant);
    memset((void *)counters->recent, 0, sizeof counters->recent);
    GPtrArray *kept = g_ptr_array_new_with_free_func(state_free);
    while (counters->states->len > 0) {
        struct counter_state *state =
            g_ptr_array_steal_index(counters->states, counters->states->len - 1);
        const struct counter *counter = &state->counter;
        if (g_strcmp0(counter->tenant, tenant) == 0) {
            g_ptr_array_add(kept, state);
            continue;
        }
        g_hash_table_remove(g_hash_table_lookup(counters->sources, counter->source),
                            counter->tenant ? counter->tenant : "");
        state_free(state);
    }
    while (kept->len > 0)
        g_ptr_array_add(counters->states, g_ptr_array_steal_index(kept, kept->len - 1));
    g_ptr_array_unref(kept);
}

static struct counter_state *add_state(struct counters *counters, struct counter names)
{
    struct counter_state *state = g_new0(struct counter_state, 1);
    state->counter = names;
    state->counter.ranges = g_array_new(false, false, sizeof(struct seq_range));
    state->restarts = g_array_new(false, false, sizeof(int64_t));
    state->latest_restart = INT64_MIN;
    g_ptr_array_add(counters->states, state);
    return state;
}

static struct counter_state *own_state_of(struct counters *counters, const char *source,
                                          const char *tenant)
{
    const guint slot = (g_str_hash(source) + (tenant ? 31 * g_str_hash(tenant) : 0)) % RECENT_SLOTS;
    struct counter_state *state = counters->recent[slot];
    if (state && g_str_equal(state->counter.source, source) &&
        g_strcmp0(state->counter.tenant, tenant) == 0)
        return state;
    GHashTable *tenants = g_hash_table_lookup(counters->sources, source);
    if (!tenants) {
        tenants = string_map_new(NULL, NULL);
        g_hash_table_insert(counters->sources, arena_strdup(&counters->names, source), tenants);
    }
    state = g_hash_table_lookup(tenants, tenant ? tenant : "");
    if (!state) {
        char *name = arena_strdup(&counters->names, tenant ? tenant : "");
        state =
            add_state(counters, (struct counter){ .source = arena_strdup(&counters->names, source),
                                                  .tenant = tenant ? name : NULL });
        g_hash_table_insert(tenants, name, state);
    }
    counters->recent[slot] = state;
    return state;
}

static struct counter_state *state_of(struct counters *counters, const char *source,
                                      const char *tenant, const char *claimant)
{
    struct counter_state *state = own_state_of(counters, source, tenant);
    if (!claimant)
        return state;
    struct counter *own = &state->counter;
    own->claims = own->claims ? own->claims : g_ptr_array_new();
    for (guint i = 0; i < own->claims->len; i++) {
        state = own->claims->pdata[i];
        if (g_str_equal(state->counter.claimant, claimant))
            return state;
    }
    state = add_state(counters,
                      (struct counter){ .source = own->source,
                                        .tenant = own->tenant,
                                        .claimant = arena_strdup(&counters->names, claimant) });
    g_ptr_array_add(own->claims, state);
    return state;
}

static int by_epoch(const void *left, const void *right)
{
    const struct seq_range *a = left;
    const struct seq_range *b = right;
    if (a->epoch != b->epoch)
        return a->epoch < b->epoch ? -1 : 1;
    return seq_range_compare(a, b);
}

static uint64_t epoch_at(const GArray *restarts, int64_t time)
{
    guint before = 0;
    for (guint end = restarts->len; before < end;) {
        const guint middle = before + (end - before) / 2;
        if (g_array_index(restarts, int64_t, middle) < time)
            before = middle + 1;
        else
            end = middle;
    }
    return 2 * (uint64_t)before +
           (before < restarts->len && g_array_index(restarts, int64_t, before) == time);
}

static void sort_distinct(GArray *times)
{
    g_array_sort(times, compare_int64);
    int64_t *items = (void *)times->data;
    guint kept = 0;
    for (guint i = 0; i < times->len; i++)
        if (kept == 0 || items[kept - 1] != items[i])
            items[kept++] = items[i];
    g_array_set_size(times, kept);
}

/* Sorts and merges the ranges. False if one of them crosses several epochs. */
static bool merge_ranges(struct counter_state *state)
{
    GArray *ranges = state->counter.ranges;
    struct seq_range *items = (void *)ranges->data;
    bool consistent = true;
    sort_distinct(state->restarts);
    for (guint i = 0; i < ranges->len; i++) {
        items[i].epoch = epoch_at(state->restarts, items[i].earliest);
        consistent = consistent && items[i].epoch == epoch_at(state->restarts, items[i].latest);
    }
    g_array_sort(ranges, by_epoch);
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++)
        if (kept == 0 || items[kept - 1].epoch != items[i].epoch ||
            !seq_range_absorb(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    g_array_set_size(ranges, kept);
    state->merged_count = kept;
    return consistent;
}

GArray *counters_join_ranges(const struct counter *const *counters, size_t count)
{
    g_autoptr(GArray) restarts = g_array_new(false, false, sizeof(int64_t));
    struct counter_state joined = { .counter.ranges =
                                        g_array_new(false, false, sizeof(struct seq_range)),
                                    .restarts = restarts };
    for (size_t i = 0; i < count; i++) {
        const struct counter_state *state = (const struct counter_state *)counters[i];
        g_array_append_vals(joined.counter.ranges, counters[i]->ranges->data,
                            counters[i]->ranges->len);
        g_array_append_vals(restarts, state->restarts->data, state->restarts->len);
    }
    merge_ranges(&joined);
    return joined.counter.ranges;
}

static void add_restart(struct counter_state *state, int64_t time)
{
    g_array_append_val(state->restarts, time);
    state->latest_restart = MAX(state->latest_restart, time);
}

static void add_number(struct counter_state *state, int64_t seq, int64_t time)
{
    GArray *ranges = state->counter.ranges;
    const struct seq_range point = { seq, seq, time, time, time, time, 0 };
    if (seq <= 1)
        add_restart(state, time);
    if (ranges->len > 0) {
        struct seq_range *tail = &g_array_index(ranges, struct seq_range, ranges->len - 1);
        if (MIN(time, tail->earliest) > state->latest_restart && seq >= tail->first &&
            seq_range_absorb(tail, &point))
            return;
    }
    g_array_append_val(ranges, point);
    if (ranges->len > 2 * state->merged_count + SLACK)
        merge_ranges(state);
}

static enum visit count_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct counters *counters = context;
    if (event_kind(record) == KIND_LOG_PRUNE || event_kind(record) == KIND_LOG_ERASE)
        named_counters_add_removal(counters->named, record);
    if (!event_has(record, FIELD_SEQ) || !event_has(record, FIELD_SOURCE) ||
        event_component(record) == COMPONENT_MODEL)
        return VISIT_NEXT;
    if (event_counter(record)) {
        named_counters_add_number(counters->named, record);
        return VISIT_NEXT;
    }
    struct counter_state *state =
        state_of(counters, event_text(record, FIELD_SOURCE), event_text(record, FIELD_TENANT),
                 counter_claimant(record));
    if (state->rereading != counters->rereading)
        return VISIT_NEXT;
    state->counter.components |= (uint16_t)(1U << event_component(record));
    state->counter.events++;
    state->end = event_index(record) + 1;
    state->changed = true;
    add_number(state, event_number(record, FIELD_SEQ), event_time(record));
    return VISIT_NEXT;
}

/* Resets a counter for a second pass over the log, in which its restarts are known from the start.
 */
static void start_over(struct counter_state *state, bool keep_restarts)
{
    g_array_set_size(state->counter.ranges, 0);
    state->counter.events = state->counter.components = 0;
    state->merged_count = 0;
    state->rereading = true;
    if (!keep_restarts) {
        g_array_set_size(state->restarts, 0);
        state->latest_restart = INT64_MIN;
    }
}

/* Merges the ranges of the changed counters, and adds the sources that must be read again to the
 * selection. False if there are none. */
static bool select_sources_to_reread(struct counters *counters, struct selection *selection)
{
    struct clause *sources = NULL;
    for (guint i = 0; i < counters->states->len; i++) {
        struct counter_state *state = counters->states->pdata[i];
        const bool ahead = state->end > selection->end;
        state->rereading = false;
        if (!ahead && (!state->changed || merge_ranges(state)))
            continue;
        start_over(state, !ahead);
        state->end = 0;
        sources = sources ? sources : selection_add_clause(selection);
        clause_add_text(sources, FIELD_SOURCE, state->counter.source);
    }
    named_counters_finish(counters->named, selection, &sources);
    return sources != NULL;
}

bool counters_update(struct counters *counters, log_scanner *scan, void *log, uint64_t first,
                     uint64_t end, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = first;
    selection.end = end;
    selection.fields = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SEQ) |
                       FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_SENDER) |
                       FIELD_BIT(FIELD_CLAIMED) | FIELD_BIT(FIELD_ATTRS) | FIELD_BIT(FIELD_KIND) |
                       FIELD_BIT(FIELD_DOCUMENT);
    counters->rereading = false;
    do {
        if (selection.first < end && !scan(log, &selection, count_record, counters, error))
            return false;
        selection.first = 0;
        counters->rereading = true;
    } while (select_sources_to_reread(counters, &selection));
    return true;
}

/*     key:  source | tenant | claimant
 *     row:  components | events | end | count | restarts | ranges to the end of the row */
bool counters_save(const struct counters *counters, size_t position, GString *key, GString *row)
{
    const struct counter_state *state = counters->states->pdata[position];
    const struct counter *counter = &state->counter;
    if (!state->changed)
        return false;
    const char *tenant = counter->tenant ? counter->tenant : "";
    put_blob(key, counter->source, strlen(counter->source));
    put_blob(key, tenant, strlen(tenant));
    const char *claimant = counter->claimant ? counter->claimant : "";
    put_blob(key, claimant, strlen(claimant));
    put_varint(row, counter->components);
    put_varint(row, counter->events);
    put_varint(row, state->end);
    put_varint(row, state->restarts->len);
    for (guint i = 0; i < state->restarts->len; i++)
        put_signed(row, g_array_index(state->restarts, int64_t, i));
    for (guint i = 0; i < counter->ranges->len; i++)
        put_seq_range(row, &g_array_index(counter->ranges, struct seq_range, i));
    return true;
}

bool counters_restore(struct counters *counters, struct bytes key, struct bytes row)
{
    struct cursor name = cursor_over(key);
    const struct bytes source = cursor_blob(&name);
    const struct bytes tenant = cursor_blob(&name);
    const struct bytes claimant = cursor_blob(&name);
    struct counter_state *state =
        state_of(counters, (const char *)source.at, tenant.size ? (const char *)tenant.at : NULL,
                 claimant.size ? (const char *)claimant.at : NULL);
    struct cursor in = cursor_over(row);
    state->counter.components = (uint16_t)cursor_varint(&in);
    state->counter.events = cursor_varint(&in);
    state->end = cursor_varint(&in);
    for (uint64_t left = cursor_varint(&in); left > 0 && !in.failed; left--)
        add_restart(state, cursor_signed(&in));
    while (in.left > 0 && !in.failed) {
        const struct seq_range range = cursor_seq_range(&in);
        g_array_append_val(state->counter.ranges, range);
    }
    state->merged_count = state->counter.ranges->len;
    return cursor_finished(&name) && cursor_finished(&in);
}
