/* A few bytes about each ended run of a template: whose it was, which task dispatched it, and what
 * untrusted content it read. Names are kept as secret hashes, which only ever tell them apart. */
#pragma once

#include "query/history.h"
#include "review/usage/family_exposure.h"
#include "review/usage/run_count.h"

/* Stands for whatever a run read past the limits, so that reading much hides nothing. */
#define SOURCE_UNTRACKED UINT64_C(1)

/* The first time that a run read one source: a resource, its folder, its host, or a digest. */
struct source_read {
    uint64_t source;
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
    GArray *members;  /* struct cohort_run */
    GArray *readings; /* struct source_read, each member's together */
};

void cohort_init(struct cohort *cohort);
void cohort_clear(struct cohort *cohort);

/* Appends a run and takes its size from the budget, of which readings leave `reserve`. False if
 * there is no room for the run. */
bool cohort_add(struct cohort *cohort, const struct run_mark *mark, const struct run *run,
                const struct family_exposure *exposure, size_t *budget, size_t reserve);

static inline const struct cohort_run *cohort_member(const struct cohort *cohort, guint index)
{
    return &g_array_index(cohort->members, struct cohort_run, index);
}

/* Appends to `readings` those that the member made no later than `time`. */
void cohort_readings(const struct cohort *cohort, guint index, int64_t time, GArray *readings);

/* 0 for NULL. */
uint64_t name_hash(const char *name);
