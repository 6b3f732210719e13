#include "query/coverage/seq_gaps.h"

#include "base/order.h"

static struct seq_range *range_at(const GArray *ranges, guint position)
{
    return &g_array_index(ranges, struct seq_range, position);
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

static struct seq_gap gap_between(const struct seq_range *before, const struct seq_range *after)
{
    return (struct seq_gap){
        .first = before->last + 1,
        .last = after->first - 1,
        .time = MIN(before->last_time, after->first_time),
        .until = MAX(before->last_time, after->first_time),
    };
}

static void end_sequence(GArray *sequence, struct numbering *numbering, GArray *seq_gaps)
{
    numbering->sequences += sequence->len > 0;
    for (guint i = 0; i < sequence->len; i++) {
        const struct seq_range *after = range_at(sequence, i);
        numbering->repeated -= (uint64_t)(after->last - after->first + 1);
        if (i == 0)
            continue;
        const struct seq_gap seq_gap = gap_between(after - 1, after);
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
    seq_ranges_join(next);
    return from;
}

static struct numbering find_in(const GArray *ranges, uint64_t events, GArray *seq_gaps)
{
    struct numbering numbering = { .repeated = events };
    g_autoptr(GArray) sequence = g_array_new(false, false, sizeof(struct seq_range));
    g_autoptr(GArray) next = g_array_new(false, false, sizeof(struct seq_range));
    for (guint from = 0; from < ranges->len;) {
        from = take_until_restart(ranges, from, sequence, next);
        if (!continues(sequence, next))
            end_sequence(sequence, &numbering, seq_gaps);
        g_array_append_vals(sequence, next->data, next->len);
        seq_ranges_join(sequence);
    }
    end_sequence(sequence, &numbering, seq_gaps);
    return numbering;
}

static struct numbering find_in_all(const struct counter *const *counters, size_t count,
                                    GArray *seq_gaps)
{
    g_autoptr(GArray) ranges = counters_join_ranges(counters, count);
    uint64_t events = 0;
    for (size_t i = 0; i < count; i++)
        events += counters[i]->events;
    return find_in(ranges, events, seq_gaps);
}

static int widest_first(const void *left, const void *right)
{
    const struct seq_gap *a = left;
    const struct seq_gap *b = right;
    if (a->first != b->first)
        return compare_int64(&a->first, &b->first);
    return a->last != b->last ? compare_int64(&b->last, &a->last)
                              : compare_int64(&a->time, &b->time);
}

static bool lies_within(const struct seq_gap *gap, const struct seq_gap *other)
{
    return gap->last <= other->last && gap->time <= other->until && other->time <= gap->until;
}

/* Passes on each hole once, and returns how many numbers they miss. */
static uint64_t take_distinct(GArray *found, GArray *seq_gaps)
{
    g_array_sort(found, widest_first);
    const struct seq_gap *kept = NULL;
    uint64_t missing = 0;
    for (guint i = 0; i < found->len; i++) {
        const struct seq_gap *gap = &g_array_index(found, struct seq_gap, i);
        if (kept && lies_within(gap, kept))
            continue;
        kept = gap;
        missing += MIN((uint64_t)(gap->last - gap->first + 1), (uint64_t)INTEGER_MAX - missing);
        if (seq_gaps)
            g_array_append_vals(seq_gaps, gap, 1);
    }
    return missing;
}

struct numbering seq_gaps_find(const struct counter *counter, GArray *seq_gaps)
{
    if (!counter->claims)
        return find_in(counter->ranges, counter->events, seq_gaps);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct seq_gap));
    find_in(counter->ranges, counter->events, found);
    g_autoptr(GPtrArray) all = g_ptr_array_copy(counter->claims, NULL, NULL);
    for (guint i = 0; i < all->len; i++)
        find_in_all((const struct counter *const[]){ counter, all->pdata[i] }, 2, found);
    /* Together, they show what was lost between one token and the next. */
    g_ptr_array_add(all, (gpointer)counter);
    struct numbering numbering =
        find_in_all((const struct counter *const *)all->pdata, all->len, found);
    numbering.missing = take_distinct(found, seq_gaps);
    return numbering;
}

/* Passes on the parts of a hole that were not removed. `*next` is the first of the removed ranges
 * that may reach this hole or a later one. */
static void take_unremoved(struct seq_gap hole, const GArray *removed, guint *next,
                           struct numbering *numbering, GArray *seq_gaps)
{
    while (hole.first <= hole.last) {
        while (*next < removed->len && range_at(removed, *next)->last < hole.first)
            ++*next;
        const struct seq_range *taken = *next < removed->len ? range_at(removed, *next) : NULL;
        struct seq_gap part = hole;
        part.last = taken ? MIN(hole.last, taken->first - 1) : hole.last;
        if (part.first <= part.last) {
            numbering->missing += (uint64_t)(part.last - part.first + 1);
            if (seq_gaps)
                g_array_append_val(seq_gaps, part);
        }
        hole.first = (taken ? taken->last : hole.last) + 1;
    }
}

struct numbering seq_gaps_find_named(const struct named_counter *counter, GArray *seq_gaps)
{
    struct numbering numbering = { .sequences = 1, .repeated = counter->events };
    guint next_removed = 0;
    for (guint i = 0; i < counter->ranges->len; i++) {
        const struct seq_range *range = range_at(counter->ranges, i);
        numbering.repeated -= (uint64_t)(range->last - range->first + 1);
        if (i > 0)
            take_unremoved(gap_between(range - 1, range), counter->removed, &next_removed,
                           &numbering, seq_gaps);
    }
    return numbering;
}
