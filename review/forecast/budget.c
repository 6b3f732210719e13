/* Spends --max-break on the removals that take the most power away, and forecasts the result. */
#include "base/order.h"
#include "base/phrase.h"
#include "policy/template_edit.h"
#include "review/review_internal.h"

#include <math.h>

/* The risk of several removals together. A run that two of them would break is broken only once. */
typedef struct risk_sum {
    float *covered; /* for each run: how much of it is counted as broken already */
    double expected, observed;
    double most; /* only a run that needs something new can break */
} RiskSum;

static void risk_sum_clear(struct risk_sum *sum)
{
    g_free(sum->covered);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RiskSum, risk_sum_clear)

static struct risk_sum risk_sum_new(const struct review *review)
{
    return (struct risk_sum){ .covered = g_new0(float, review->usage->table.rows->len),
                              .most = review->most_broken };
}

/* The fraction of the removal's risk that the sum does not hold yet. */
static double new_fraction(const struct risk_sum *sum, const struct grant_removal *removal)
{
    const GArray *witnesses = removal->risk.witnesses;
    double uncovered = 0;
    for (guint i = 0; i < witnesses->len; i++)
        uncovered +=
            fmax(0, fmin(removal->part, 1 - (double)sum->covered[run_list_at(witnesses, i)]));
    return witnesses->len > 0 ? uncovered / removal->part / witnesses->len : 1;
}

static double total_with(const struct risk_sum *sum, const struct grant_removal *removal)
{
    return fmin(sum->most, sum->expected + removal->expected * new_fraction(sum, removal));
}

static void risk_sum_add(struct risk_sum *sum, const struct grant_removal *removal)
{
    sum->observed += removal->risk.share * removal->part * new_fraction(sum, removal);
    sum->expected = total_with(sum, removal);
    for (guint i = 0; i < removal->risk.witnesses->len; i++)
        sum->covered[run_list_at(removal->risk.witnesses, i)] += (float)removal->part;
}

static int compare_by_priority(gconstpointer left, gconstpointer right)
{
    const struct grant_removal *ours = *(const struct grant_removal *const *)left;
    const struct grant_removal *theirs = *(const struct grant_removal *const *)right;
    return ours->power != theirs->power ? COMPARE(ours->power, theirs->power)
                                        : COMPARE(ours->expected, theirs->expected);
}

/* All the review's removals, those of the most power first, and among them the safest. */
static GPtrArray *removals_by_priority(const struct review *review)
{
    GPtrArray *removals = g_ptr_array_new();
    for (guint i = 0; i < review->proposals->len; i++) {
        struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        for (size_t j = 0; j < proposal->removal_count; j++)
            g_ptr_array_add(removals, &proposal->removals[j]);
    }
    g_ptr_array_sort(removals, compare_by_priority);
    return removals;
}

static void withhold_removal(struct review *review, const struct proposal *proposal,
                             const struct grant_removal *removal)
{
    const bool is_unsettled = trend_is_unsettled(review->forecast.trend);
    struct withheld change = {
        .type = proposal->type,
        .reason = is_unsettled ? WITHHELD_UNSETTLED : WITHHELD_OVER_BUDGET,
        .grant = removal->grant,
        .evidence = proposal->evidence,
        .figures = json_pack("{sf}", "broken_share", removal->expected),
    };
    json_object_update(change.figures, proposal->figures);
    if (removal->is_likely_needed) {
        change.reason = WITHHELD_LIKELY_NEEDED;
        review_withhold(review, change,
                        "runs often need an unexpected read, and similar templates used this one");
        return;
    }
    review_withhold(review, change,
                    "%s%s%s would break about %s of runs, %s with the proposals; the budget is %s",
                    is_unsettled ? "the work is still changing: " : "",
                    removal->key ? "limiting its " : "revoking it",
                    removal->key ? removal->key : "", format_percent(removal->expected).text,
                    format_percent(removal->total).text,
                    format_percent(max_break_share(review->options.max_break)).text);
}

/* Gives a narrowed grant back one key of the grant that it replaces. */
static void restore_key(json_t *narrowed, const struct grant *before, const char *key)
{
    json_t *value = json_object_get(before->document, key);
    if (value)
        json_object_set(narrowed, key, value);
    else
        json_object_del(narrowed, key);
    grant_set_optional(narrowed, key,
                       json_has_text(json_object_get(before->document, "optional"), key));
}

/* A run that alone needed an entry of a list is evidence against that list. */
static void set_figures(struct proposal *proposal)
{
    double expected = 0, observed = 0;
    for (size_t i = 0; i < proposal->removal_count; i++) {
        const struct grant_removal *removal = &proposal->removals[i];
        expected += removal->expected;
        observed += is_class_of_unused(removal->class) ? 0 : removal->risk.share;
    }
    const double bound =
        share_upper_bound(fmin(fmax(expected, observed), 1), run_count_total(proposal->evidence));
    json_object_update_new(proposal->figures, json_pack("{sf sf}", "broken_share",
                                                        fmin(expected, 1), "upper_bound", bound));
}

/* Returns whether any of its removals is left. */
static bool trim_proposal(struct review *review, struct proposal *proposal)
{
    size_t kept = 0;
    for (size_t i = 0; i < proposal->removal_count; i++) {
        struct grant_removal removal = proposal->removals[i];
        if (removal.is_admitted) {
            proposal->removals[kept++] = removal;
            continue;
        }
        withhold_removal(review, proposal, &removal);
        if (removal.key)
            restore_key(proposal->grant, proposal_before(review, proposal), removal.key);
        risk_clear(&removal.risk);
    }
    if (kept > 0 && kept < proposal->removal_count)
        proposal_set_key(review, proposal);
    proposal->removal_count = kept;
    set_figures(proposal);
    return kept > 0;
}

void review_fit_budget(struct review *review)
{
    const double budget = max_break_share(review->options.max_break);
    g_auto(RiskSum) sum = risk_sum_new(review);
    g_autoptr(GPtrArray) removals = removals_by_priority(review);
    for (guint i = 0; i < removals->len; i++) {
        struct grant_removal *removal = removals->pdata[i];
        removal->total = total_with(&sum, removal);
        removal->is_admitted = removal->total <= budget && !removal->is_likely_needed;
        if (removal->is_admitted)
            risk_sum_add(&sum, removal);
    }
    for (guint i = 0; i < review->proposals->len;) {
        struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        if (proposal->type == CHANGE_WIDEN || trim_proposal(review, proposal))
            i++;
        else
            g_array_remove_index(review->proposals, i);
    }
}

struct forecast review_forecast(const struct review *review)
{
    struct forecast forecast = review->forecast;
    g_auto(RiskSum) sum = risk_sum_new(review);
    g_autoptr(GPtrArray) removals = removals_by_priority(review);
    for (guint i = 0; i < removals->len; i++)
        risk_sum_add(&sum, removals->pdata[i]);
    for (guint i = 0; i < review->proposals->len; i++) {
        const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        if (proposal->removal_count > 0)
            forecast.runs = MIN(forecast.runs, run_count_total(proposal->evidence));
    }
    if (removals->len > 0)
        forecast_set(&forecast, sum.expected, sum.observed);
    return forecast;
}
