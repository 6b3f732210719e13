/* Estimates what each removal of the reviews will break. */
#include "review/narrow/likely_need.h"
#include "review/review_internal.h"
#include "review/usage/profile.h"

#include <math.h>

/* A read that cannot reach the web gives an attacker little. So it stays if the chance that a run
 * needs some unexpected read, times the peers' vote for this one, is over one in 1,500. */
static const double READ_RISK_MAX = 1.0 / 1500;

/* The `struct grant_removal` of a review that are of one class. */
static GPtrArray *removals_of(const struct review *review, enum risk_class class)
{
    GPtrArray *removals = g_ptr_array_new();
    for (guint i = 0; i < review->proposals->len; i++) {
        struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        for (size_t j = 0; j < proposal->removal_count; j++)
            if (proposal->removals[j].class == class)
                g_ptr_array_add(removals, &proposal->removals[j]);
    }
    return removals;
}

/* Whether a review would have kept that effect of the grant even if no run had used it. */
static bool would_keep(const struct review *review, const struct grant *grant, enum effect effect)
{
    g_autofree char *need = likely_need(review, grant, effects_to_cover(grant, EFFECT_BIT(effect)));
    return need || grant->keep || grant->period_days > 0;
}

/* The risk of removing all that went unused in one class. */
static struct risk risk_of_unused(const struct review *review, enum risk_class class)
{
    const struct usage *usage = review->usage;
    const bool is_drifting = trend_is_unsettled(review->forecast.trend);
    g_autoptr(GArray) needs = needs_new();
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        const struct used_scope *scope = &usage->grants[i].scope;
        for (enum effect effect = 0;
             unused_class_of(scope->grant) == class && effect < EFFECT_COUNT; effect++) {
            const struct run_set *runs = &scope->by_effect[effect];
            if ((runs->count == 1 || (runs->count > 1 && is_drifting)) &&
                !would_keep(review, scope->grant, effect))
                needs_add(needs, runs, 0);
        }
    }
    return risk_of(&usage->table, needs,
                   is_drifting ? review->forecast.trend : (struct trend){ 0 });
}

/* Nothing says which of the unused things a run will need, so they share the risk evenly. */
static void share_risk_of_unused(const struct review *review, enum risk_class class)
{
    g_autoptr(GPtrArray) removals = removals_of(review, class);
    if (removals->len == 0)
        return;
    g_auto(Risk) risk = risk_of_unused(review, class);
    for (guint i = 0; i < removals->len; i++) {
        struct grant_removal *removal = removals->pdata[i];
        removal->risk = (struct risk){ g_array_ref(risk.witnesses), risk.share };
        removal->part = 1.0 / removals->len;
    }
}

/* Jeffreys's estimate of a chance, which is above 0 even for what has never happened. */
static double chance_of(uint64_t times, uint64_t trials)
{
    return fmin(1, ((double)times + 0.5) / ((double)trials + 1));
}

/* Sums over the risks of one class in all settled templates. */
struct pool {
    double risks, runs, squared_runs;
    double witnesses, weighted_squares; /* of share times runs, and of its square times runs */
};

static void pool_add(struct pool *pool, double share, double runs, double part)
{
    pool->risks += part;
    pool->runs += part * runs;
    pool->squared_runs += part * runs * runs;
    pool->witnesses += part * runs * share;
    pool->weighted_squares += part * runs * share * share;
}

/* A few runs say little about a rare event, so each share is drawn towards the pool's mean. It is
 * drawn far if the shares differ no more than chance explains, and hardly at all if they differ
 * much (Bühlmann-Straub credibility). Varied peers add at most half a run to a steady template. */
static double shrink(const struct pool *pool, double share, uint32_t runs)
{
    const bool is_alone = pool->risks < 1.5; /* parts add up to whole risks only roughly */
    if (is_alone || pool->witnesses == 0 || pool->runs <= pool->risks)
        return share;
    const double mean = pool->witnesses / pool->runs;
    const double within = (pool->witnesses - pool->weighted_squares) / (pool->runs - pool->risks);
    const double spread = pool->weighted_squares - pool->witnesses * mean;
    const double between =
        (spread - (pool->risks - 1) * within) / (pool->runs - pool->squared_runs / pool->runs);
    const double credibility = between > 0 ? runs / (runs + within / between) : 0;
    return fmin(credibility * share + (1 - credibility) * mean, share + chance_of(0, runs));
}

/* How often the work has taken up something like what the removal rules out. */
static uint32_t count_precedents(const struct usage *usage, const struct grant_removal *removal)
{
    uint32_t count = removal->entries;
    for (size_t i = 0; removal->effects && i < usage->newest->grant_count; i++)
        count += (usage->grants[i].scope.effects & removal->effects) != 0;
    return count;
}

/* In work that keeps changing, what the later runs happened not to need is not safe. The next new
 * job may need it, the more so if earlier ones needed its like. */
static double expected_if_unsettled(const struct review *review,
                                    const struct grant_removal *removal)
{
    const double chance =
        chance_of(count_precedents(review->usage, removal), review->forecast.trend.arrivals);
    return fmax(removal->risk.share * removal->part, review->most_broken * chance);
}

/* Within the work as it is, one thing that no run used is no likelier than Jeffreys says. */
static void estimate_if_settled(const struct review *review, struct grant_removal *removal,
                                const struct pool *pool)
{
    const uint32_t runs = review->usage->table.counted;
    const double share = shrink(pool, removal->risk.share, runs);
    const bool is_unused = is_class_of_unused(removal->class);
    removal->expected = is_unused ? fmin(share * removal->part, chance_of(0, runs)) : share;
    removal->is_likely_needed =
        is_unused && removal->power > POWER_EGRESS &&
        share * peers_vote(review->usage, removal->grant, removal->effects).share > READ_RISK_MAX;
}

static void estimate_class(const GPtrArray *reviews, enum risk_class class)
{
    struct pool pool = { 0 };
    for (guint i = 0; i < reviews->len; i++) {
        const struct review *review = reviews->pdata[i];
        if (is_class_of_unused(class))
            share_risk_of_unused(review, class);
        g_autoptr(GPtrArray) removals = removals_of(review, class);
        for (guint j = 0; !trend_is_unsettled(review->forecast.trend) && j < removals->len; j++) {
            const struct grant_removal *removal = removals->pdata[j];
            pool_add(&pool, removal->risk.share, review->usage->table.counted, removal->part);
        }
    }
    for (guint i = 0; i < reviews->len; i++) {
        const struct review *review = reviews->pdata[i];
        g_autoptr(GPtrArray) removals = removals_of(review, class);
        for (guint j = 0; j < removals->len; j++) {
            struct grant_removal *removal = removals->pdata[j];
            if (trend_is_unsettled(review->forecast.trend))
                removal->expected = expected_if_unsettled(review, removal);
            else
                estimate_if_settled(review, removal, &pool);
        }
    }
}

void reviews_estimate_risks(const GPtrArray *reviews)
{
    for (enum risk_class class = 0; class < RISK_CLASS_COUNT; class ++)
        estimate_class(reviews, class);
}
