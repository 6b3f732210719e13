#include "store/catalog/seq_range.h"

#include "base/order.h"

enum {
    SLACK = 64 /* ranges are joined again at twice the joined count plus this */
};

int seq_range_compare(const void *left, const void *right)
{
    return compare_int64(&((const struct seq_range *)left)->first,
                         &((const struct seq_range *)right)->first);
}

bool seq_range_absorb(struct seq_range *range, const struct seq_range *next)
{
    if (next->first > range->last + 1)
        return false;
    if (next->first == range->first)
        range->first_time = MAX(range->first_time, next->first_time);
    if (next->last > range->last ||
        (next->last == range->last && next->last_time < range->last_time)) {
        range->last = next->last;
        range->last_time = next->last_time;
    }
    range->earliest = MIN(range->earliest, next->earliest);
    range->latest = MAX(range->latest, next->latest);
    return true;
}

GArray *seq_ranges_new(void)
{
    return g_array_new(false, false, sizeof(struct seq_range));
}

void seq_ranges_join(GArray *ranges)
{
    g_array_sort(ranges, seq_range_compare);
    struct seq_range *items = (void *)ranges->data;
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++)
        if (kept == 0 || !seq_range_absorb(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    g_array_set_size(ranges, kept);
}

void seq_ranges_add(GArray *ranges, const struct seq_range *range, guint *joined_count)
{
    struct seq_range *tail =
        ranges->len > 0 ? &g_array_index(ranges, struct seq_range, ranges->len - 1) : NULL;
    if (tail && range->first >= tail->first && seq_range_absorb(tail, range))
        return;
    g_array_append_vals(ranges, range, 1);
    if (ranges->len > 2 * *joined_count + SLACK) {
        seq_ranges_join(ranges);
        *joined_count = ranges->len;
    }
}

void put_seq_range(GString *out, const struct seq_range *range)
{
    put_signed(out, range->first);
    put_signed(out, range->last);
    put_signed(out, range->first_time);
    put_signed(out, range->last_time);
    put_signed(out, range->earliest);
    put_signed(out, range->latest);
    put_varint(out, range->epoch);
}

struct seq_range cursor_seq_range(struct cursor *in)
{
    struct seq_range range;
    range.first = cursor_signed(in);
    range.last = cursor_signed(in);
    range.first_time = cursor_signed(in);
    range.last_time = cursor_signed(in);
    range.earliest = cursor_signed(in);
    range.latest = cursor_signed(in);
    range.epoch = cursor_varint(in);
    return range;
}
