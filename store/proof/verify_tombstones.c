#include "store/proof/verify_tombstones.h"

#include "base/order.h"
#include "store/removal/record_ranges.h"

void tombstone_check_init(struct tombstone_check *check)
{
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++) {
        check->found[type] = record_ranges_new();
        check->listed[type] = record_ranges_new();
    }
}

void tombstone_check_clear(struct tombstone_check *check)
{
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++) {
        g_array_unref(check->found[type]);
        g_array_unref(check->listed[type]);
    }
}

static struct record_range *range_at(const GArray *ranges, guint position)
{
    return &g_array_index(ranges, struct record_range, position);
}

static uint64_t end_of(const struct record_range *range)
{
    return range->first + range->count;
}

void tombstone_check_add_tombstone(struct tombstone_check *check, const struct tombstone *tombstone)
{
    GArray *found = check->found[tombstone->type];
    record_ranges_add(found, tombstone->first);
    range_at(found, found->len - 1)->count += tombstone->count - 1;
}

void tombstone_check_add_record(struct tombstone_check *check, const struct event *record)
{
    const enum kind kind = event_kind(record);
    if (kind != KIND_LOG_ERASE && kind != KIND_LOG_PRUNE)
        return;
    g_autoptr(GArray) ranges = record_ranges_new();
    if (!record_ranges_read(record, ranges))
        return;
    GArray *listed = check->listed[kind == KIND_LOG_ERASE ? TOMBSTONE_ERASED : TOMBSTONE_PRUNED];
    for (guint i = 0; i < ranges->len; i++) {
        struct record_range range = *range_at(ranges, i);
        if (range.first >= event_index(record))
            continue;
        range.count = MIN(range.count, event_index(record) - range.first);
        g_array_append_val(listed, range);
    }
}

void tombstone_check_add_listed(struct tombstone_check *check, const struct tombstone_check *other)
{
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++)
        g_array_append_vals(check->listed[type], other->listed[type]->data,
                            other->listed[type]->len);
}

static int compare_starts(const void *left, const void *right)
{
    const struct record_range *one = left;
    const struct record_range *other = right;
    return COMPARE(one->first, other->first);
}

static bool is_sorted(const GArray *ranges)
{
    for (guint i = 1; i < ranges->len; i++)
        if (range_at(ranges, i - 1)->first > range_at(ranges, i)->first)
            return false;
    return true;
}

/* Sorts ranges, and joins those that overlap or adjoin. */
static void merge_ranges(GArray *ranges)
{
    if (!is_sorted(ranges)) /* sorting takes as much memory again */
        g_array_sort(ranges, compare_starts);
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const struct record_range *next = range_at(ranges, i);
        struct record_range *last = kept > 0 ? range_at(ranges, kept - 1) : NULL;
        if (last && next->first <= end_of(last))
            last->count = MAX(end_of(last), end_of(next)) - last->first;
        else
            *range_at(ranges, kept++) = *next;
    }
    g_array_set_size(ranges, kept);
}

static uint64_t first_outside(const GArray *ranges, const GArray *merged)
{
    guint next = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const struct record_range *range = range_at(ranges, i);
        while (next < merged->len && end_of(range_at(merged, next)) <= range->first)
            next++;
        if (next == merged->len || range_at(merged, next)->first > range->first)
            return range->first;
        if (end_of(range_at(merged, next)) < end_of(range))
            return end_of(range_at(merged, next));
    }
    return UINT64_MAX;
}

uint64_t tombstone_check_first_unlisted(struct tombstone_check *check)
{
    uint64_t first = UINT64_MAX;
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++) {
        merge_ranges(check->listed[type]);
        const uint64_t unlisted = first_outside(check->found[type], check->listed[type]);
        first = MIN(first, unlisted);
    }
    return first;
}

/* What is left of a sorted array. */
struct remainder {
    const GArray *ranges;
    guint next;
};

/* Takes the range that starts first, or gives NULL. */
static const struct record_range *take_earliest(struct remainder *lists, size_t count)
{
    struct remainder *best = NULL;
    for (struct remainder *list = lists; list < lists + count; list++)
        if (list->next < list->ranges->len &&
            (!best ||
             range_at(list->ranges, list->next)->first < range_at(best->ranges, best->next)->first))
            best = list;
    return best ? range_at(best->ranges, best->next++) : NULL;
}

uint64_t tombstone_check_lingering(struct tombstone_check *check)
{
    merge_ranges(check->listed[TOMBSTONE_ERASED]);
    merge_ranges(check->listed[TOMBSTONE_PRUNED]);
    struct remainder lists[] = {
        { check->listed[TOMBSTONE_ERASED], 0 },
        { check->listed[TOMBSTONE_PRUNED], 0 },
        { check->found[TOMBSTONE_ERASED], 0 },
        { check->found[TOMBSTONE_PRUNED], 0 },
    };
    uint64_t covered = 0;
    uint64_t end = 0;
    for (const struct record_range *range; (range = take_earliest(lists, G_N_ELEMENTS(lists)));) {
        covered += MAX(end, end_of(range)) - MAX(end, range->first);
        end = MAX(end, end_of(range));
    }
    return covered - record_ranges_total(check->found[TOMBSTONE_ERASED]) -
           record_ranges_total(check->found[TOMBSTONE_PRUNED]);
}
