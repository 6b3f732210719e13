/* A group's key holds, for each column, a byte that says whether it is present, then its value.
 *
 * Whenever the hash table is full, its groups are spilled to a sorter. At the end the partial
 * counts of each group are added up:
 *
 *     parts:    key                   -> figures
 *     ranking:  figures, in its order -> key */
#include "query/investigate/group_counts.h"

#include "base/hash_table.h"
#include "base/sorter.h"
#include "query/attribution/attribution.h"
#include "query/filter/plan.h"

enum {
    TABLE_BYTES_MAX = 32 << 20,
    SLOT_BYTES = 32, /* the hash table's overhead per group, roughly */
};

#define SIGN_BIT (UINT64_C(1) << 63)

struct group {
    struct bytes key;
    uint64_t count;
    uint64_t first; /* its lowest index */
    int64_t bucket; /* its hour or day; 0 without one */
};

struct group_counts {
    const struct facets *facets;
    GHashTable *by_key;
    GPtrArray *groups;
    GString *key, *figures;
    struct arena arena;
    size_t table_bytes;
    struct sorter *parts; /* NULL while the table has held everything */
    struct sorter *ranking;
    uint64_t ranked;
};

static guint hash_group(gconstpointer data)
{
    const struct group *group = data;
    return (guint)secret_hash(group->key.at, group->key.size);
}

static gboolean same_key(gconstpointer left, gconstpointer right)
{
    return bytes_equal(((const struct group *)left)->key, ((const struct group *)right)->key);
}

struct group_counts *group_counts_new(const struct facets *facets)
{
    struct group_counts *counts = g_new(struct group_counts, 1);
    *counts = (struct group_counts){
        .facets = facets,
        .by_key = g_hash_table_new(hash_group, same_key),
        .groups = g_ptr_array_new(),
        .key = g_string_new(NULL),
        .figures = g_string_new(NULL),
        .ranking = sorter_new(SORTER_BYTES),
    };
    return counts;
}

void group_counts_free(struct group_counts *counts)
{
    if (!counts)
        return;
    g_hash_table_unref(counts->by_key);
    g_ptr_array_unref(counts->groups);
    g_string_free(counts->key, true);
    g_string_free(counts->figures, true);
    arena_clear(&counts->arena);
    sorter_free(counts->parts);
    sorter_free(counts->ranking);
    g_free(counts);
}

/* Encodes a group's figures as bytes that sort the earliest bucket first, then the largest count,
 * then the first seen. */
static struct bytes figures_of(struct group_counts *counts, const struct group *group)
{
    put_be64(g_string_truncate(counts->figures, 0), (uint64_t)group->bucket ^ SIGN_BIT);
    put_be64(counts->figures, ~group->count);
    put_be64(counts->figures, group->first);
    return bytes_of(counts->figures);
}

static struct group group_from(struct bytes key, struct bytes figures)
{
    struct cursor in = cursor_over(figures);
    struct group group = { key, .bucket = (int64_t)(cursor_be64(&in) ^ SIGN_BIT) };
    group.count = ~cursor_be64(&in);
    group.first = cursor_be64(&in);
    return group;
}

static void spill_groups(struct group_counts *counts)
{
    if (!counts->parts)
        counts->parts = sorter_new(SORTER_BYTES);
    for (guint i = 0; i < counts->groups->len; i++) {
        const struct group *group = counts->groups->pdata[i];
        sorter_add(counts->parts, (struct pair){ group->key, figures_of(counts, group) });
    }
    g_hash_table_remove_all(counts->by_key);
    g_ptr_array_set_size(counts->groups, 0);
    arena_reset(&counts->arena);
    counts->table_bytes = 0;
}

static void put_facet(GString *key, const struct facet *facet, const struct event *record)
{
    struct value value;
    const bool present = facet_value(facet, record, &value);
    put_u8(key, present);
    if (present && field_is_number(facet->id))
        put_signed(key, value.number);
    else if (present)
        put_blob(key, value.text, value.size);
}

static void add(struct group_counts *counts, const struct event *record, uint64_t count)
{
    counts->key->len = 0;
    for (size_t i = 0; i < counts->facets->count; i++)
        put_facet(counts->key, &counts->facets->at[i], record);
    struct group probe = { .key = bytes_of(counts->key), .first = UINT64_MAX };
    struct group *group = g_hash_table_lookup(counts->by_key, &probe);
    if (!group) {
        if (counts->table_bytes > TABLE_BYTES_MAX)
            spill_groups(counts);
        counts->table_bytes += sizeof probe + SLOT_BYTES + probe.key.size;
        probe.key.at = (const uint8_t *)arena_copy(&counts->arena, probe.key.at, probe.key.size);
        group = arena_new(&counts->arena, struct group, 1);
        *group = probe;
        const struct facet *bucket = counts->facets->bucket;
        struct value start;
        if (bucket && facet_value(bucket, record, &start))
            group->bucket = start.number;
        g_hash_table_add(counts->by_key, group);
        g_ptr_array_add(counts->groups, group);
    }
    group->count += count;
    group->first = MIN(group->first, event_index(record));
}

static enum visit count_row_group(const struct event *first, struct row_group rows, void *counts)
{
    add(counts, first, rows.count);
    return VISIT_NEXT;
}

struct source_count {
    struct group_counts *counts;
    const struct filter *filter;
};

static void count_group(const struct event *first, uint64_t count, void *context)
{
    const struct source_count *source_count = context;
    if (filter_matches(source_count->filter, first))
        add(source_count->counts, first, count);
}

static bool source_can_count(const struct record_source *source, enum trace_use use,
                             const struct filter *filter, field_set needed)
{
    const struct period period = filter_period(filter);
    bool can =
        source->count && period.since == INT64_MIN && period.until == INT64_MAX &&
        !(needed & (attributed_fields(use) | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_DOCUMENT)));
    FOR_EACH_FIELD(id, needed)
        can &= fields[id].type == TYPE_ENUM || fields[id].type == TYPE_TEXT ||
               fields[id].type == TYPE_INTEGER;
    return can;
}

/* If the record source can count, it groups by the filter's fields too, so that the filter accepts
 * or rejects each group as a whole. */
static bool count_matches(struct group_counts *counts, struct history *history,
                          const struct filter *filter, GError **error)
{
    struct record_source *source = history_source(history);
    const field_set needed = counts->facets->fields | filter_fields(filter);
    enum trace_use use = TRACES_UNUSED;
    if (!history_trace_use(history, &use, error))
        return false;
    if (!source_can_count(source, use, filter, needed))
        return history_scan_groups(history, filter, counts->facets->fields, count_row_group, counts,
                                   error);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = needed;
    struct source_count source_count = { counts, filter };
    return plan_selection(source, use, filter, &selection, error) &&
           source->count(source, &selection, count_group, &source_count, error);
}

static void rank(struct group_counts *counts, const struct group *group)
{
    sorter_add(counts->ranking, (struct pair){ figures_of(counts, group), group->key });
    counts->ranked++;
}

static bool rank_parts(struct group_counts *counts, GError **error)
{
    spill_groups(counts);
    g_autoptr(Sorter) parts = g_steal_pointer(&counts->parts);
    struct pair pair = { 0 };
    for (bool more = sorter_next(parts, &pair); more;) {
        put_bytes(g_string_truncate(counts->key, 0), pair.key.at, pair.key.size);
        struct group whole = group_from(bytes_of(counts->key), pair.value);
        while ((more = sorter_next(parts, &pair)) && bytes_equal(pair.key, whole.key)) {
            const struct group part = group_from(pair.key, pair.value);
            whole.count += part.count;
            whole.first = MIN(whole.first, part.first);
        }
        rank(counts, &whole);
    }
    return sorter_check(parts, error);
}

bool group_counts_scan(struct group_counts *counts, struct history *history,
                       const struct filter *filter, GError **error)
{
    if (!count_matches(counts, history, filter, error))
        return false;
    if (counts->parts)
        return rank_parts(counts, error);
    for (guint i = 0; i < counts->groups->len; i++)
        rank(counts, counts->groups->pdata[i]);
    return true;
}

uint64_t group_counts_size(const struct group_counts *counts)
{
    return counts->ranked;
}

bool group_counts_visit(struct group_counts *counts, uint64_t limit, group_counts_visitor *visit,
                        void *context, GError **error)
{
    sorter_rewind(counts->ranking);
    for (struct pair pair; limit > 0 && sorter_next(counts->ranking, &pair); limit--) {
        const struct group group = group_from(pair.value, pair.key);
        const struct counted_group counted = { group.count, group.bucket, counts->facets,
                                               group.key };
        if (!visit(&counted, context))
            break;
    }
    return sorter_check(counts->ranking, error);
}

bool counted_group_value(const struct counted_group *group, size_t column, struct value *value)
{
    struct cursor in = cursor_over(group->key);
    bool present = false;
    for (size_t i = 0; i <= column; i++) {
        present = cursor_u8(&in);
        if (present && field_is_number(group->facets->at[i].id)) {
            *value = (struct value){ .number = cursor_signed(&in) };
        } else if (present) {
            const struct bytes blob = cursor_blob(&in);
            *value = (struct value){ .text = (const char *)blob.at, .size = blob.size };
        }
    }
    return present;
}
