#include "query/coverage/seq_gaps.h"

static struct seq_range *range_at(const GArray *ranges, guint position)
{
    return &g_array_index(ranges, struct seq_range, position);
}

static void join_ranges(GArray *sequence)
{
    g_array_sort(sequence, seq_range_compare);
    guint kept = 0;
    for (guint i = 0; i < sequence->len; i++)
        if (kept == 0 || !seq_range_absorb(range_at(sequence, kept - 1), range_at(sequence, i)))
            *range_at(sequence, kept++) = *range_at(sequence, i);
    g_array_set_size(sequence, kept);
}

/* Whether `next` continues the sequence, although it begins at a 0 or 1. That happens when a 1
 * follows its 0, or when clocks put a 2 before its 1. The numbers on the two sides then fit
 * together, and none is on both. */
static bool continues(const GArray *sequence, const GArray *next)
{
    if (sequence->len == 0)
        return true;
    if (range_at(sequence, 0)->first > range_at(next, next->len - 1)->last + 1)
        return false;
    for (guint i = 0, j = 0; i < sequence->len && j < next->len;) {
        if (range_at(sequence, i)->last < range_at(next, j)->first)
            i++;
        else if (range_at(next, j)->last < range_at(sequence, i)->first)
            j++;
        else
            return false;
    }
    return true;
}

static void end_sequence(GArray *sequence, struct numbering *numbering, GArray *seq_gaps)
{
    numbering->sequences += sequence->len > 0;
    for (guint i = 0; i < sequence->len; i++) {
        const struct seq_range *after = range_at(sequence, i);
        numbering->repeated -= (uint64_t)(after->last - after->first + 1);
        if (i == 0)
            continue;
        const struct seq_range *before = range_at(sequence, i - 1);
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
    g_array_set_size(sequence, 0);
}

/* Copies the ranges from one possible restart up to the following one into `next`, and returns the
 * position after them. With a coarse clock, the old sequence's last events can have the same time
 * as the restart; those stay in `sequence`. */
static guint take_until_restart(const GArray *ranges, guint from, GArray *sequence, GArray *next)
{
    const uint64_t restart = (range_at(ranges, from)->epoch + 1) / 2;
    g_array_set_size(next, 0);
    for (; from < ranges->len && (range_at(ranges, from)->epoch + 1) / 2 == restart; from++) {
        const struct seq_range *range = range_at(ranges, from);
        struct seq_range *top = sequence->len > 0 ? range_at(sequence, sequence->len - 1) : NULL;
        if (top && range->epoch % 2 == 1 && range->first > 1 && range->first == top->last + 1)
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
    g_autoptr(GArray) sequence = g_array_new(false, false, sizeof(struct seq_range));
    g_autoptr(GArray) next = g_array_new(false, false, sizeof(struct seq_range));
    for (guint from = 0; from < counter->ranges->len;) {
        from = take_until_restart(counter->ranges, from, sequence, next);
        if (!continues(sequence, next))
            end_sequence(sequence, &numbering, seq_gaps);
        g_array_append_vals(sequence, next->data, next->len);
        join_ranges(sequence);
    }
    end_sequence(sequence, &numbering, seq_gaps);
    return numbering;
}
