/* A group's key holds, for each column, a byte that says whether it is present, then its value. */
#include "query/tally.h"

#include "base/bytes.h"
#include "base/order.h"
#include "base/table.h"
#include "query/attribution.h"
#include "query/plan.h"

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
    GString *key;
    struct arena arena;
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
    arena_clear(&tally->arena);
    g_free(tally);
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

static bool source_can_count(const struct source *source, const struct filter *filter,
                             field_set needed)
{
    const struct period period = filter_period(filter);
    bool can = source->count && period.since == INT64_MIN && period.until == INT64_MAX &&
               !(needed & (ATTRIBUTED_FIELDS | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_DOCUMENT)));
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
    if (!source_can_count(source, filter, needed))
        return history_survey(history, filter, tally->facets->fields, 0, count_alike, tally, error);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = needed;
    struct delegation delegation = { tally, filter };
    return plan_selection(source, filter, &selection, error) &&
           source->count(source, &selection, count_group, &delegation, error);
}

static int earliest_then_largest(gconstpointer left, gconstpointer right)
{
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    if (a->bucket != b->bucket)
        return a->bucket < b->bucket ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return COMPARE(a->first, b->first);
}

bool tally_scan(struct tally *tally, struct history *history, const struct filter *filter,
                GError **error)
{
    if (!count_matches(tally, history, filter, error))
        return false;
    g_ptr_array_sort(tally->groups, earliest_then_largest);
    return true;
}

size_t tally_groups(const struct tally *tally)
{
    return tally->groups->len;
}

uint64_t tally_count(const struct tally *tally, size_t group)
{
    return ((const struct group *)tally->groups->pdata[group])->count;
}

int64_t tally_bucket(const struct tally *tally, size_t group)
{
    return ((const struct group *)tally->groups->pdata[group])->bucket;
}

bool tally_value(const struct tally *tally, size_t group, size_t column, struct value *value)
{
    struct cursor in = cursor_over(((const struct group *)tally->groups->pdata[group])->key);
    bool present = false;
    for (size_t i = 0; i <= column; i++) {
        present = cursor_u8(&in);
        if (present && field_is_number(tally->facets->at[i].id)) {
            *value = (struct value){ .number = cursor_signed(&in) };
        } else if (present) {
            const struct bytes blob = cursor_blob(&in);
            *value = (struct value){ .text = (const char *)blob.at, .size = blob.size };
        }
    }
    return present;
}
