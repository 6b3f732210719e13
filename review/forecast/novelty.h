/* How often a run needs something that the other runs did not. That is how often the next run will
 * need something that no run has needed yet, and so be broken by a template that grants no more. */
#pragma once

#include "review/usage/run_table.h"

/* Something that runs used: a grant, an effect, or an entry of a list. */
struct need {
    const struct run_set *runs;
    uint32_t since; /* the rank of the first run that could have used it */
};

GArray *needs_new(void);

/* Borrows the set. One that is empty is passed over. */
void needs_add(GArray *needs, const struct run_set *runs, uint32_t since);

/* The needs that arrived with new work: they first appeared later, or were used more briefly, than
 * they would have if the runs were in random order. */
struct trend {
    uint32_t arrivals; /* how many runs were the first with such a need */
    uint32_t latest;   /* the rank of the last of those */
    bool is_ongoing;   /* that is past the first third, or the work still comes in batches */
};

struct trend trend_of(const struct run_table *runs, const GArray *needs);

/* One arrival is a change that has happened. More of them are a habit. */
static inline bool trend_is_unsettled(struct trend trend)
{
    return trend.is_ongoing && trend.arrivals > 1;
}

/* How many more runs without an arrival would make the latest no longer recent; 0 if it is not. */
uint32_t trend_runs_to_settle(const struct run_table *runs, struct trend trend);

/* What granting only some needs would break. */
typedef struct risk {
    /* uint32_t: the successful runs that the others would not have prepared for */
    GArray *witnesses;
    double share; /* of future successful runs */
} Risk;

void risk_clear(struct risk *risk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Risk, risk_clear)

/* Each run is judged against all the others (the Good-Turing estimate). In an ongoing trend that is
 * far too hopeful, so whole phases of the history are judged instead. */
struct risk risk_of(const struct run_table *runs, const GArray *needs, struct trend trend);

/* The share of risk_of() alone. */
double risk_share(const struct run_table *runs, const GArray *needs, struct trend trend);

/* Adds that future runs like those in the list (uint32_t) are sure to break. */
void risk_add_runs(struct risk *risk, const struct run_table *runs, const GArray *list);

/* The Kullback-Leibler divergence of a share from a rate. The chance that n trials stray so far is
 * at most exp(-n times this): the Chernoff bound. */
double divergence(double seen, double rate);
