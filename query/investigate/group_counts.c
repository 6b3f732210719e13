/* A group's key holds, for each column, a byte that says whether it is present, then its value.
 *
 * Whenever the table is full its groups are set aside, and in the end their parts are added up:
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
    SLOT_BYTES = 32, /* what the table adds to a group, roughly */
};

#define SIGN_BIT (UINT64_C(1) << 63)

struct group {
    struct bytes key;
    uint64_t count;
    uint64_t first; /* its lowest index */
    int64_t bucket; /* its hour or day; 0 without one */
};

struct tally {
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

struct tally *tally_new(const struct facets *facets)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){
        .facets = facets,
        .by_key = g_hash_table_new(hash_group, same_key),
        .groups = g_ptr_array_new(),
        .key = g_string_new(NULL),
        .figures = g_string_new(NULL),
        .ranking = sorter_new(SORTER_BYTES),
    };
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    g_hash_table_unref(tally->by_key);
    g_ptr_array_unref(tally->groups);
    g_string_free(tally->key, true);
    g_string_free(tally->figures, true);
    arena_clear(&tally->arena);
    sorter_free(tally->parts);
    sorter_free(tally->ranking);
    g_free(tally);
}

/* As bytes that sort the earliest first, then the largest, then the first seen. */
static struct bytes figures_of(struct tally *tally, const struct group *group)
{
    put_be64(g_string_truncate(tally->figures, 0), (uint64_t)group->bucket ^ SIGN_BIT);
    put_be64(tally->figures, ~group->count);
    put_be64(tally->figures, group->first);
    return bytes_of(tally->figures);
}

static struct group group_from(struct bytes key, struct bytes figures)
{
    struct cursor in = cursor_over(figures);
    struct group group = { key, .bucket = (int64_t)(cursor_be64(&in) ^ SIGN_BIT) };
    group.count = ~cursor_be64(&in);
    group.first = cursor_be64(&in);
    return group;
}

static void set_aside(struct tally *tally)
{
    if (!tally->parts)
        tally->parts = sorter_new(SORTER_BYTES);
    for (guint i = 0; i < tally->groups->len; i++) {
        const struct group *group = tally->groups->pdata[i];
        sorter_add(tally->parts, (struct pair){ group->key, figures_of(tally, group) });
    }
    g_hash_table_remove_all(tally->by_key);
    g_ptr_array_set_size(tally->groups, 0);
    arena_reset(&tally->arena);
    tally->table_bytes = 0;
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

static void add(struct tally *tally, const struct event *record, uint64_t count)
{
    tally->key->len = 0;
    for (size_t i = 0; i < tally->facets->count; i++)
        put_facet(tally->key, &tally->facets->at[i], record);
    struct group probe = { .key = bytes_of(tally->key), .first = UINT64_MAX };
    struct group *group = g_hash_table_lookup(tally->by_key, &probe);
    if (!group) {
        if (tally->table_bytes > TABLE_BYTES_MAX)
            set_aside(tally);
        tally->table_bytes += sizeof probe + SLOT_BYTES + probe.key.size;
        probe.key.at = (const uint8_t *)arena_copy(&tally->arena, probe.key.at, probe.key.size);
        group = arena_new(&tally->arena, struct group, 1);
        *group = probe;
        const struct facet *bucket = tally->facets->bucket;
        struct value start;
        if (bucket && facet_value(bucket, record, &start))
            group->bucket = start.number;
        g_hash_table_add(tally->by_key, group);
        g_ptr_array_add(tally->groups, group);
    }
    group->count += count;
    group->first = MIN(group->first, event_index(record));
}

static enum visit count_alike(const struct event *first, struct lookalikes alike, void *tally)
{
    add(tally, first, alike.count);
    return VISIT_NEXT;
}

struct delegation {
    struct tally *tally;
    const struct filter *filter;
};

static void count_group(const struct event *first, uint64_t count, void *context)
{
    const struct delegation *delegation = context;
    if (filter_matches(delegation->filter, first))
        add(delegation->tally, first, count);
}

static bool source_can_count(const struct source *source, enum trace_use use,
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

/* The source groups by the filter's fields too, so that the filter can judge each group whole. */
static bool count_matches(struct tally *tally, struct history *history, const struct filter *filter,
                          GError **error)
{
    struct source *source = history_source(history);
    const field_set needed = tally->facets->fields | filter_fields(filter);
    enum trace_use use = TRACES_UNUSED;
    if (!history_trace_use(history, &use, error))
        return false;
    if (!source_can_count(source, use, filter, needed))
        return history_survey(history, filter, tally->facets->fields, count_alike, tally, error);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = needed;
    struct delegation delegation = { tally, filter };
    return plan_selection(source, use, filter, &selection, error) &&
           source->count(source, &selection, count_group, &delegation, error);
}

static void rank(struct tally *tally, const struct group *group)
{
    sorter_add(tally->ranking, (struct pair){ figures_of(tally, group), group->key });
    tally->ranked++;
}

static bool rank_parts(struct tally *tally, GError **error)
{
    set_aside(tally);
    g_autoptr(Sorter) parts = g_steal_pointer(&tally->parts);
    struct pair pair = { 0 };
    for (bool more = sorter_next(parts, &pair); more;) {
        put_bytes(g_string_truncate(tally->key, 0), pair.key.at, pair.key.size);
        struct group whole = group_from(bytes_of(tally->key), pair.value);
        while ((more = sorter_next(parts, &pair)) && bytes_equal(pair.key, whole.key)) {
            const struct group part = group_from(pair.key, pair.value);
            whole.count += part.count;
            whole.first = MIN(whole.first, part.first);
        }
        rank(tally, &whole);
    }
    return sorter_check(parts, error);
}

bool tally_scan(struct tally *tally, struct history *history, const struct filter *filter,
                GError **error)
{
    if (!count_matches(tally, history, filter, error))
        return false;
    if (tally->parts)
        return rank_parts(tally, error);
    for (guint i = 0; i < tally->groups->len; i++)
        rank(tally, tally->groups->pdata[i]);
    return true;
}

uint64_t tally_groups(const struct tally *tally)
{
    return tally->ranked;
}

bool tally_visit(struct tally *tally, uint64_t limit, tally_visitor *visit, void *context,
                 GError **error)
{
    sorter_rewind(tally->ranking);
    for (struct pair pair; limit > 0 && sorter_next(tally->ranking, &pair); limit--) {
        const struct group group = group_from(pair.value, pair.key);
        const struct tally_group lent = { group.count, group.bucket, tally->facets, group.key };
        if (!visit(&lent, context))
            break;
    }
    return sorter_check(tally->ranking, error);
}

bool tally_value(const struct tally_group *group, size_t column, struct value *value)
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
