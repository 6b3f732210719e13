#include "review/forecast/forecast.h"

#include "event/time_format.h"

#include <math.h>

static const double CHANCE_OF_ERROR = 0.05;

struct forecast forecast_begin(const struct run_table *runs, struct trend trend,
                               uint64_t suspect_runs)
{
    struct forecast forecast = { .runs = runs->counted,
                                 .suspect_runs = suspect_runs,
                                 .trend = trend };
    if (trend_is_unsettled(trend)) {
        forecast.last_arrival = run_table_at(runs, runs->by_time[trend.latest])->time;
        forecast.runs_to_settle = trend_runs_to_settle(runs, trend);
    }
    return forecast;
}

/* The Chernoff bound, by bisection. For a share of 0 it is exact. */
double share_upper_bound(double share, uint64_t size)
{
    double low = share;
    double high = 1;
    while (size > 0 && high - low > 1e-12) {
        const double middle = (low + high) / 2;
        if ((double)size * divergence(share, middle) < -log(CHANCE_OF_ERROR))
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* How many independent observations the runs amount to. Where the work comes in phases, that is
 * nearer to the number of phases than of runs. */
static uint64_t sample_size(const struct forecast *forecast)
{
    return trend_is_unsettled(forecast->trend) ? MIN(forecast->trend.arrivals + 1, forecast->runs)
                                               : forecast->runs;
}

/* The share if the suspect runs break too. */
static double with_suspects(const struct forecast *forecast, double share)
{
    return (share * (double)forecast->runs + (double)forecast->suspect_runs) /
           (double)MAX(forecast->runs + forecast->suspect_runs, 1);
}

void forecast_set(struct forecast *forecast, double expected, double observed)
{
    forecast->broken_share = fmin(expected, 1);
    forecast->upper_bound = share_upper_bound(
        with_suspects(forecast, fmin(fmax(expected, observed), 1)), sample_size(forecast));
}

/* To the digits that format_percent() shows, so that a bound is never understated. */
static double round_up(double share)
{
    const double steps = share < 0.1 ? 1000 : 100;
    return ceil(share * steps) / steps;
}

char *forecast_describe(const struct forecast *forecast, const char *subject)
{
    if (forecast->upper_bound == 0)
        return g_strdup("Nothing is taken away, so no run will break.");
    if (forecast->runs == 0)
        return g_strdup_printf(
            "No run succeeded, so nothing says how many future runs %s will break.", subject);
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "Judging by %s, %s should break about %s of future successful runs, and at "
                    "most %s (95%% confidence).",
                    format_plural(forecast->runs, "run").text, subject,
                    format_percent(forecast->broken_share).text,
                    format_percent(round_up(forecast->upper_bound)).text);
    if (forecast->suspect_runs > 0)
        g_string_append_printf(
            text, " That leaves out %s. If those were honest work, expect about %s.",
            format_plural(forecast->suspect_runs, "successful suspect run").text,
            format_percent(with_suspects(forecast, forecast->broken_share)).text);
    return g_string_free(text, FALSE);
}

char *forecast_describe_trend(const struct forecast *forecast)
{
    if (!trend_is_unsettled(forecast->trend))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "The work has not settled: %s, runs began to need something new, last on %s. ",
                    format_plural(forecast->trend.arrivals, "time").text,
                    format_day(forecast->last_arrival).text);
    if (forecast->runs_to_settle > 0)
        g_string_append_printf(text, "It takes at least %s with nothing new to settle it. ",
                               format_plural(forecast->runs_to_settle, "more run").text);
    else
        g_string_append(text, "It still comes in batches of different jobs. ");
    g_string_append(text, "If these are different jobs, give each its own template. If the work "
                          "changed for good, leave out the older runs with --since.");
    return g_string_free(text, FALSE);
}

json_t *forecast_json(const struct forecast *forecast)
{
    g_autofree char *summary = forecast_describe(forecast, "the proposed template");
    g_autofree char *trend = forecast_describe_trend(forecast);
    return json_pack("{sf sf sI sb sI ss ss*}", "broken_share", forecast->broken_share,
                     "upper_bound", forecast->upper_bound, "runs", (json_int_t)forecast->runs,
                     "settled", !trend, "runs_to_settle", (json_int_t)forecast->runs_to_settle,
                     "summary", summary, "advice", trend);
}
