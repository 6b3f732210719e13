/* What share of future successful runs a whole template will break. */
#pragma once

#include "base/json/json.h"
#include "review/forecast/novelty.h"

struct forecast {
    double broken_share, upper_bound; /* from 0 to 1; the bound holds with 95% confidence */
    uint64_t runs;                    /* the successful ones that it rests on */
    uint64_t suspect_runs;            /* further ones, which the bound counts as broken */
    struct trend trend;
    int64_t last_arrival; /* the time of the trend's latest run */
    uint32_t runs_to_settle;
};

/* The forecast of a template that takes nothing away. */
struct forecast forecast_begin(const struct run_table *runs, struct trend trend,
                               uint64_t suspect_runs);

/* Sets the share that is expected, and a bound from the share that the history showed. */
void forecast_set(struct forecast *forecast, double expected, double observed);

/* The highest rate at which `size` trials would show that share, or less, one time in twenty. */
double share_upper_bound(double share, uint64_t size);

/* As sentences, which the caller frees. The second is NULL if the work has settled. */
char *forecast_describe(const struct forecast *forecast, const char *subject);
char *forecast_describe_trend(const struct forecast *forecast);

/* As a new reference. */
json_t *forecast_json(const struct forecast *forecast);
