/* The test of whether some denied requests show a real need for a grant. It has four steps, and the
 * first that fails gives the reason for withholding:
 *
 *   1. too-few-runs: enough independent runs were denied, on enough days.
 *   2. concentrated: they were not nearly all for one or two of many principals.
 *   3. follows-untrusted-content: 1 and 2 still hold without the runs that had first read
 *      suspect content.
 *   4. not-correlated: the remaining runs failed significantly more often than runs without
 *      the denial (Fisher's exact test), or nearly all runs were denied and most of those failed.
 *
 * If step 4 fails after step 3 excluded most runs, the reason is that of step 3. */
#pragma once

#include "review/review.h"
#include "review/usage/family_groups.h"

enum {
    WIDEN_MIN_RUNS = 5,
    WIDEN_MIN_DAYS = 3,
    MANY_OTHER_PRINCIPALS = 3, /* for step 2: "many" is this many more than the one or two */
};

/* What denials are tested against. */
struct widening_context {
    const struct family_groups *groups;
    struct sample undenied; /* the families with no denial of this candidate; hits are failures */
    uint64_t comparisons;   /* tests made for the template, to correct p-values by */
    bool needs_days;
    struct period trusted; /* a run outside it may be misdated, and so adds no day */
};

/* The result of a test. Runs are counted in families (family_groups.h). If step 3 has excluded
 * some, the figures describe the rest. */
struct finding {
    bool has_passed;
    enum withholding reason; /* if it has not passed */
    struct sample denied, undenied;
    uint64_t days, principals;
    uint64_t exposed;         /* excluded because of untrusted content that they had read */
    uint64_t exposing_record; /* the record of the first such read, or UINT64_MAX */
    bool is_nearly_all;       /* nearly all runs were denied, leaving too few to compare with */
    double p_value, corrected_p_value;
    uint64_t records[RUN_COUNT_RECORDS_MAX];
    size_t record_count;
};

/* `denied_requests` holds `const struct denied_request *`, in any order. */
struct finding widening_test_run(const struct widening_context *context,
                                 const GPtrArray *denied_requests);

/* The families that made none of the denied requests. */
struct sample widening_test_undenied(const struct family_groups *groups,
                                     const GPtrArray *denied_requests);

/* The figures as keys of a change's evidence, as a new reference. */
json_t *finding_json(const struct finding *finding);

/* The evidence, or what it lacks, in a sentence. The caller frees it. */
char *finding_describe(const struct finding *finding);
