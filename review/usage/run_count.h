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
    bool is_task; /* events that have no task are seen, but are no run */
};

enum {
    TALLY_RECORDS_MAX = 20
};

/* A zeroed tally is empty. */
struct tally {
    uint64_t runs[ENDING_COUNT];
    int64_t first, last;                 /* the times of the earliest and the latest run */
    uint64_t records[TALLY_RECORDS_MAX]; /* one from each of the first runs */
    size_t record_count;
    uint64_t latest_serial;
};

void tally_add(struct tally *tally, const struct run_mark *run, uint64_t record);

static inline bool tally_has(const struct tally *tally, const struct run_mark *run)
{
    return tally->latest_serial == run->serial;
}

static inline uint64_t tally_ended(const struct tally *tally)
{
    return tally->runs[ENDING_SUCCESS] + tally->runs[ENDING_FAILURE];
}

static inline uint64_t tally_total(const struct tally *tally)
{
    return tally_ended(tally) + tally->runs[ENDING_EXCLUDED];
}

/* Whole days from the earliest run to the latest. */
uint64_t tally_days(const struct tally *tally);

/* {"total", "successful", "failed", "excluded"}, as a new reference. */
json_t *tally_counts_json(const struct tally *tally);

/* {"runs", "first", "last", "records"}, likewise. */
json_t *tally_evidence_json(const struct tally *tally);
