#include "query/coverage/seq_gaps.h"

static struct seq_stretch *stretch_at(const GArray *stretches, guint position)
{
    return &g_array_index(stretches, struct seq_stretch, position);
}

static void join_stretches(GArray *life)
{
    g_array_sort(life, stretch_compare);
    guint kept = 0;
    for (guint i = 0; i < life->len; i++)
        if (kept == 0 || !stretch_absorb(stretch_at(life, kept - 1), stretch_at(life, i)))
            *stretch_at(life, kept++) = *stretch_at(life, i);
    g_array_set_size(life, kept);
}

/* Whether a 0 or 1 was no restart after all: a 1 follows its 0, or clocks put a 2 before its 1.
 * Then the numbers on its two sides fit together, and none is on both. */
static bool continues(const GArray *life, const GArray *next)
{
    if (life->len == 0)
        return true;
    if (stretch_at(life, 0)->first > stretch_at(next, next->len - 1)->last + 1)
        return false;
    for (guint i = 0, j = 0; i < life->len && j < next->len;) {
        if (stretch_at(life, i)->last < stretch_at(next, j)->first)
            i++;
        else if (stretch_at(next, j)->last < stretch_at(life, i)->first)
            j++;
        else
            return false;
    }
    return true;
}

static void end_life(GArray *life, struct numbering *numbering, GArray *holes)
{
    numbering->lives += life->len > 0;
    for (guint i = 0; i < life->len; i++) {
        const struct seq_stretch *after = stretch_at(life, i);
        numbering->repeated -= (uint64_t)(after->last - after->first + 1);
        if (i == 0)
            continue;
        const struct seq_stretch *before = stretch_at(life, i - 1);
        const struct seq_hole hole = {
            .first = before->last + 1,
            .last = after->first - 1,
            .time = MIN(before->last_time, after->first_time),
            .until = MAX(before->last_time, after->first_time),
        };
        numbering->missing +=
            MIN((uint64_t)(hole.last - hole.first + 1), (uint64_t)INTEGER_MAX - numbering->missing);
        if (holes)
            g_array_append_val(holes, hole);
    }
    g_array_set_size(life, 0);
}

/* Moves the stretches from one restart up to the next into `next`, and returns where they end. With
 * a coarse clock, the old life's last events share the restart's instant; those stay with it. */
static guint take_span(const GArray *stretches, guint from, GArray *life, GArray *next)
{
    const uint64_t span = (stretch_at(stretches, from)->era + 1) / 2;
    g_array_set_size(next, 0);
    for (; from < stretches->len && (stretch_at(stretches, from)->era + 1) / 2 == span; from++) {
        const struct seq_stretch *stretch = stretch_at(stretches, from);
        struct seq_stretch *top = life->len > 0 ? stretch_at(life, life->len - 1) : NULL;
        if (top && stretch->era % 2 == 1 && stretch->first > 1 && stretch->first == top->last + 1)
            stretch_absorb(top, stretch);
        else
            g_array_append_vals(next, stretch, 1);
    }
    join_stretches(next);
    return from;
}

struct numbering holes_find(const struct counter *counter, GArray *holes)
{
    struct numbering numbering = { .repeated = counter->events };
    g_autoptr(GArray) life = g_array_new(false, false, sizeof(struct seq_stretch));
    g_autoptr(GArray) next = g_array_new(false, false, sizeof(struct seq_stretch));
    for (guint from = 0; from < counter->stretches->len;) {
        from = take_span(counter->stretches, from, life, next);
        if (!continues(life, next))
            end_life(life, &numbering, holes);
        g_array_append_vals(life, next->data, next->len);
        join_stretches(life);
    }
    end_life(life, &numbering, holes);
    return numbering;
}
