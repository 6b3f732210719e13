/* A few bytes about each run of one template, or of one draft. Run sets refer to its rows. */
#pragma once

#include "query/history.h"
#include "review/usage/run_count.h"
#include "review/usage/run_set.h"

enum {
    RARE_ONE_IN = 10
};

/* Whether so many runs are under a tenth of all. */
static inline bool is_rare(uint64_t runs, uint64_t all_runs)
{
    return runs * RARE_ONE_IN < all_runs;
}

struct run_row {
    int64_t time;       /* when it began */
    uint64_t record;    /* that cites it */
    uint32_t rank;      /* its place in order of time, from 0 */
    uint32_t ceiling;   /* tells apart runs that held different grants */
    enum ending ending; /* as reported, whatever its gaps */
    bool is_success;    /* or it had no outcome, and such runs count */
    bool has_gap;
};

struct run_table {
    GArray *rows; /* struct run_row, in the order in which the log gave them */
    /* The rest is set by run_table_finish(). */
    uint32_t *by_time; /* the positions of the rows, by rank */
    uint32_t counted;
    struct period trusted; /* see trusted_period() */
};

void run_table_init(struct run_table *table);
void run_table_clear(struct run_table *table);

/* The row of a run that is judged without its template. It counts unless it failed, since such runs
 * often have no outcome. It is cited by its first record. */
struct run_row run_row_without_template(const struct run *run);

/* Returns its position. */
uint32_t run_table_add(struct run_table *table, struct run_row row);

/* Call it after the last row. */
void run_table_finish(struct run_table *table);

static inline const struct run_row *run_table_at(const struct run_table *table, uint32_t position)
{
    return &g_array_index(table->rows, struct run_row, position);
}

/* Whether the run is evidence of what successful runs need. */
static inline bool run_row_counts(const struct run_row *row)
{
    return row->is_success && !row->has_gap;
}

struct rank_range {
    uint32_t first, last; /* UINT32_MAX and 0 for no runs */
};

struct rank_range run_table_ranks(const struct run_table *table, const struct run_set *runs);

/* The span of some sorted times (int64_t), without the few at either end that lie far from the
 * rest. A wrong clock may have put them there. */
struct period trusted_period(const GArray *times);

/* What the run's end reports. */
enum ending run_ending(const struct run *run);

/* Whether the run succeeded or, with `count_unknown`, ended without an outcome. */
bool run_is_success(const struct run *run, bool count_unknown);

/* Whether an enforcement point reported anything of the run at that time or later. */
bool run_is_since(const struct run *run, int64_t since);
