#include "review/forecast/novelty.h"

#include "base/order.h"

#include <math.h>

/* The chance of seeing a trend in a history that is in random order. */
static const double SIGNIFICANCE = 0.05;

enum {
    PHASES_MIN = 4 /* a need whose runs span less than a quarter of the history is of one phase */
};

GArray *needs_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct need));
}

void needs_add(GArray *needs, const struct run_set *runs, uint32_t since)
{
    if (runs->count > 0)
        g_array_append_vals(needs, &(struct need){ runs, since }, 1);
}

static const struct need *need_at(const GArray *needs, guint position)
{
    return &g_array_index(needs, struct need, position);
}

/* The chance that `count` runs, picked at random from `all`, are all among the last `last`. */
static double chance_all_among(double count, double last, double all)
{
    return exp(lgamma(last + 1) - lgamma(last - count + 1) - lgamma(all + 1) +
               lgamma(all - count + 1));
}

/* At most the chance, in random order, that the need would first appear so late or be used so
 * briefly. */
static double chance_of_range(const struct need *need, struct rank_range range, uint32_t total)
{
    const double count = need->runs->count;
    const double all = total - need->since;
    return 2 * fmin(chance_all_among(count, total - range.first, all),
                    count * chance_all_among(count - 1, range.last - range.first, all - 1));
}

double divergence(double seen, double rate)
{
    return (seen > 0 ? seen * log(seen / rate) : 0) +
           (seen < 1 ? (1 - seen) * log((1 - seen) / (1 - rate)) : 0);
}

/* At most the chance that the need's runs in the second half follow each other as often as they do.
 */
static double chance_of_batches(const struct run_table *runs, const struct run_set *used)
{
    const uint32_t half = runs->rows->len / 2;
    g_autoptr(GArray) ranks = run_set_list(used, run_list_new());
    for (guint i = 0; i < ranks->len; i++)
        g_array_index(ranks, uint32_t, i) = run_table_at(runs, run_list_at(ranks, i))->rank;
    g_array_sort(ranks, compare_uint32);
    double uses = 0, in_a_row = 0;
    for (guint i = 1; i < ranks->len; i++) {
        const uint32_t previous = run_list_at(ranks, i - 1);
        uses += previous >= half;
        in_a_row += previous >= half && run_list_at(ranks, i) == previous + 1;
    }
    const double rate = (uses + 1) / (runs->rows->len - half);
    return in_a_row > rate * uses ? exp(-uses * divergence(in_a_row / uses, rate)) : 1;
}

static bool is_of_one_phase(const struct run_table *runs, struct rank_range range)
{
    return (uint64_t)(range.last - range.first) * PHASES_MIN < runs->rows->len;
}

/* Jobs that come in batches are far fewer trials than their runs, so a long time without an arrival
 * may be mere luck. */
static bool comes_in_batches(const struct run_table *runs, const GArray *needs, double threshold)
{
    for (guint i = 0; i < needs->len; i++)
        if (chance_of_batches(runs, need_at(needs, i)->runs) < threshold)
            return true;
    return false;
}

struct trend trend_of(const struct run_table *runs, const GArray *needs)
{
    const uint32_t total = runs->rows->len;
    guint tests = 0;
    for (guint i = 0; i < needs->len; i++)
        tests += need_at(needs, i)->runs->count > 1;
    const double threshold = SIGNIFICANCE / MAX(tests, 1);
    g_autoptr(GArray) arrivals = run_list_new();
    bool has_passing_need = false;
    for (guint i = 0; i < needs->len; i++) {
        const struct need *need = need_at(needs, i);
        const struct rank_range range = run_table_ranks(runs, need->runs);
        if (need->runs->count == 1 || range.first <= need->since ||
            chance_of_range(need, range, total) >= threshold)
            continue;
        g_array_append_val(arrivals, range.first);
        has_passing_need |= is_of_one_phase(runs, range);
    }
    if (sort_unique_uint32(arrivals)->len == 0)
        return (struct trend){ 0 };
    const uint32_t latest = run_list_at(arrivals, arrivals->len - 1);
    const bool is_recent = 3 * (uint64_t)latest >= total;
    return (struct trend){ arrivals->len, latest,
                           is_recent ||
                               (has_passing_need && comes_in_batches(runs, needs, threshold)) };
}

uint32_t trend_runs_to_settle(const struct run_table *runs, struct trend trend)
{
    const uint32_t total = runs->rows->len;
    return 3 * trend.latest >= total ? 3 * trend.latest + 1 - total : 0;
}

double risk_share(const struct run_table *runs, const GArray *needs, struct trend trend)
{
    g_auto(Risk) risk = risk_of(runs, needs, trend);
    return risk.share;
}

void risk_clear(struct risk *risk)
{
    g_clear_pointer(&risk->witnesses, g_array_unref);
}

/* Leaves in the list the runs that count, once each. Returns their share of all such runs from the
 * rank on. */
static double keep_counted(const struct run_table *runs, GArray *list, uint32_t rank)
{
    sort_unique_uint32(list);
    guint kept = 0;
    for (guint i = 0; i < list->len; i++)
        if (run_row_counts(run_table_at(runs, run_list_at(list, i))))
            g_array_index(list, uint32_t, kept++) = run_list_at(list, i);
    if (g_array_set_size(list, kept)->len == 0)
        return 0;
    uint32_t among = runs->counted;
    while (rank-- > 0)
        among -= run_row_counts(run_table_at(runs, runs->by_time[rank]));
    return (double)kept / among;
}

/* Judging each phase against the others misses needs that came to stay. Judging the later runs
 * against the earlier ones learns from half the history, and so errs the other way. */
static struct risk risk_of_phases(const struct run_table *runs, const GArray *needs,
                                  struct trend trend)
{
    const uint32_t half = runs->rows->len / 2;
    const uint32_t later_rank =
        trend_runs_to_settle(runs, trend) > 0 ? MIN(half, trend.latest) : half;
    struct risk risk = { .witnesses = run_list_new() };
    g_autoptr(GArray) later = run_list_new();
    for (guint i = 0; i < needs->len; i++) {
        const struct run_set *used = need_at(needs, i)->runs;
        const struct rank_range range = run_table_ranks(runs, used);
        if (is_of_one_phase(runs, range))
            run_set_list(used, risk.witnesses);
        if (range.first >= later_rank)
            run_set_list(used, later);
    }
    const double of_phases = keep_counted(runs, risk.witnesses, 0);
    risk.share = fmax(of_phases, (of_phases + keep_counted(runs, later, later_rank)) / 2);
    sort_unique_uint32(g_array_append_vals(risk.witnesses, later->data, later->len));
    return risk;
}

struct risk risk_of(const struct run_table *runs, const GArray *needs, struct trend trend)
{
    if (trend.is_ongoing)
        return risk_of_phases(runs, needs, trend);
    struct risk risk = { .witnesses = run_list_new() };
    for (guint i = 0; i < needs->len; i++)
        if (need_at(needs, i)->runs->count == 1)
            run_set_list(need_at(needs, i)->runs, risk.witnesses);
    risk.share = keep_counted(runs, risk.witnesses, 0);
    return risk;
}

void risk_add_runs(struct risk *risk, const struct run_table *runs, const GArray *list)
{
    const double before = keep_counted(runs, risk->witnesses, 0);
    const double after =
        keep_counted(runs, g_array_append_vals(risk->witnesses, list->data, list->len), 0);
    risk->share = fmin(1, risk->share + (after - before));
}
