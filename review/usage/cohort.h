/* A template's cohort: a few bytes about each of its ended runs, namely its principal, its parent
 * task and the untrusted content that it read. Names are stored as keyed hashes, which serve only
 * to tell them apart. */
#pragma once

#include "query/history.h"
#include "review/usage/family_exposure.h"
#include "review/usage/run_count.h"

/* Stands for whatever a run read beyond the limits, so that reading a lot cannot hide a read. */
#define CONTENT_UNTRACKED UINT64_C(1)

/* The first time that a run read some content. `content` is the hash of a resource, its folder, its
 * host, or a digest. */
struct content_read {
    uint64_t content;
    int64_t time;
    uint64_t record;
};

struct cohort_run {
    uint64_t task, parent, principal; /* 0 when absent */
    int32_t day;                      /* UTC */
    uint32_t first_read;
    uint16_t read_count;
    bool has_failed;
    bool has_untracked; /* it read more than is kept */
};

struct cohort {
    GArray *members; /* struct cohort_run */
    GArray *reads;   /* struct content_read, each member's together */
};

void cohort_init(struct cohort *cohort);
void cohort_clear(struct cohort *cohort);

/* Appends a run and subtracts its size from `*budget`. Its reads are stored only while `reserve`
 * bytes remain. False if the budget does not cover the run itself. */
bool cohort_add(struct cohort *cohort, const struct run_mark *mark, const struct run *run,
                const struct family_exposure *exposure, size_t *budget, size_t reserve);

static inline const struct cohort_run *cohort_member(const struct cohort *cohort, guint index)
{
    return &g_array_index(cohort->members, struct cohort_run, index);
}

/* Appends to `reads` the member's reads up to and including `time`. */
void cohort_reads(const struct cohort *cohort, guint index, int64_t time, GArray *reads);

/* 0 for NULL. */
uint64_t name_hash(const char *name);
