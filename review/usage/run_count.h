/* Counts the runs of which something is true. A run counts once, however often it is added. */
#pragma once

#include "base/json/json.h"

#include <stdbool.h>
#include <stdint.h>

enum ending {
    ENDING_SUCCESS,
    ENDING_FAILURE,
    ENDING_EXCLUDED, /* not ended, ended with no outcome, or touched by a coverage gap */
    ENDING_COUNT,
};

struct run_mark {
    uint64_t serial; /* from 1. Runs are added one after another, never interleaved */
    enum ending ending;
    int64_t time; /* when it began */
    bool is_task; /* false for events without a task, which are cited but not counted */
};

enum {
    RUN_COUNT_RECORDS_MAX = 20
};

/* A zeroed run_count is empty. */
struct run_count {
    uint64_t runs[ENDING_COUNT];
    int64_t first, last;                     /* the times of the earliest and the latest run */
    uint64_t records[RUN_COUNT_RECORDS_MAX]; /* one from each of the first runs */
    size_t record_count;
    uint64_t latest_serial;
};

void run_count_add(struct run_count *self, const struct run_mark *run, uint64_t record);

static inline bool run_count_has(const struct run_count *self, const struct run_mark *run)
{
    return self->latest_serial == run->serial;
}

static inline uint64_t run_count_ended(const struct run_count *self)
{
    return self->runs[ENDING_SUCCESS] + self->runs[ENDING_FAILURE];
}

static inline uint64_t run_count_total(const struct run_count *self)
{
    return run_count_ended(self) + self->runs[ENDING_EXCLUDED];
}

/* Whole days from the earliest run to the latest. */
uint64_t run_count_days(const struct run_count *self);

/* {"total", "successful", "failed", "excluded"}, as a new reference. */
json_t *run_count_counts_json(const struct run_count *self);

/* {"runs", "first", "last", "records"}, likewise. */
json_t *run_count_evidence_json(const struct run_count *self);
