#include "query/coverage/seq_gaps.h"

static struct seq_range *range_at(const GArray *ranges, guint position)
{
    return &g_array_index(ranges, struct seq_range, position);
}

static void join_ranges(GArray *life)
{
    g_array_sort(life, seq_range_compare);
    guint kept = 0;
    for (guint i = 0; i < life->len; i++)
        if (kept == 0 || !seq_range_absorb(range_at(life, kept - 1), range_at(life, i)))
            *range_at(life, kept++) = *range_at(life, i);
    g_array_set_size(life, kept);
}

/* Whether a 0 or 1 was no restart after all: a 1 follows its 0, or clocks put a 2 before its 1.
 * Then the numbers on its two sides fit together, and none is on both. */
static bool continues(const GArray *life, const GArray *next)
{
    if (life->len == 0)
        return true;
    if (range_at(life, 0)->first > range_at(next, next->len - 1)->last + 1)
        return false;
    for (guint i = 0, j = 0; i < life->len && j < next->len;) {
        if (range_at(life, i)->last < range_at(next, j)->first)
            i++;
        else if (range_at(next, j)->last < range_at(life, i)->first)
            j++;
        else
            return false;
    }
    return true;
}

static void end_life(GArray *life, struct numbering *numbering, GArray *seq_gaps)
{
    numbering->lives += life->len > 0;
    for (guint i = 0; i < life->len; i++) {
        const struct seq_range *after = range_at(life, i);
        numbering->repeated -= (uint64_t)(after->last - after->first + 1);
        if (i == 0)
            continue;
        const struct seq_range *before = range_at(life, i - 1);
        const struct seq_gap seq_gap = {
            .first = before->last + 1,
            .last = after->first - 1,
            .time = MIN(before->last_time, after->first_time),
            .until = MAX(before->last_time, after->first_time),
        };
        numbering->missing += MIN((uint64_t)(seq_gap.last - seq_gap.first + 1),
                                  (uint64_t)INTEGER_MAX - numbering->missing);
        if (seq_gaps)
            g_array_append_val(seq_gaps, seq_gap);
    }
    g_array_set_size(life, 0);
}

/* Moves the stretches from one restart up to the next into `next`, and returns where they end. With
 * a coarse clock, the old life's last events share the restart's instant; those stay with it. */
static guint take_span(const GArray *ranges, guint from, GArray *life, GArray *next)
{
    const uint64_t span = (range_at(ranges, from)->era + 1) / 2;
    g_array_set_size(next, 0);
    for (; from < ranges->len && (range_at(ranges, from)->era + 1) / 2 == span; from++) {
        const struct seq_range *range = range_at(ranges, from);
        struct seq_range *top = life->len > 0 ? range_at(life, life->len - 1) : NULL;
        if (top && range->era % 2 == 1 && range->first > 1 && range->first == top->last + 1)
            seq_range_absorb(top, range);
        else
            g_array_append_vals(next, range, 1);
    }
    join_ranges(next);
    return from;
}

struct numbering seq_gaps_find(const struct counter *counter, GArray *seq_gaps)
{
    struct numbering numbering = { .repeated = counter->events };
    g_autoptr(GArray) life = g_array_new(false, false, sizeof(struct seq_range));
    g_autoptr(GArray) next = g_array_new(false, false, sizeof(struct seq_range));
    for (guint from = 0; from < counter->ranges->len;) {
        from = take_span(counter->ranges, from, life, next);
        if (!continues(life, next))
            end_life(life, &numbering, seq_gaps);
        g_array_append_vals(life, next->data, next->len);
        join_ranges(life);
    }
    end_life(life, &numbering, seq_gaps);
    return numbering;
}
