/* Whether some denials show a need: the tests of a widening, in the order of their reasons. */
#pragma once

#include "review/review.h"
#include "review/usage/family_groups.h"

enum {
    WIDEN_MIN_RUNS = 5,
    WIDEN_MIN_DAYS = 3,
    MANY_OTHER_PRINCIPALS = 3, /* besides the one or two, for a template that many use */
};

/* What denials are tried against. */
struct widening_context {
    const struct family_groups *groups;
    struct sample undenied; /* the families with no denial of this candidate; hits are failures */
    uint64_t comparisons;   /* how many chances the template had to show a correlation */
    bool needs_days;
};

/* Runs are counted in families. Once a test has set some aside, the figures are of the rest. */
struct finding {
    bool is_need;
    enum withholding reason; /* if not */
    struct sample denied, undenied;
    uint64_t days, principals;
    uint64_t exposed;         /* set aside, for the untrusted content that they had read */
    uint64_t exposing_record; /* the first such reading, or UINT64_MAX */
    bool is_nearly_all;       /* too few runs went undenied to compare with */
    double p_value, corrected_p_value;
    uint64_t records[RUN_COUNT_RECORDS_MAX];
    size_t record_count;
};

/* `asks` holds `const struct denied_request *`, in any order. */
struct finding widening_test_run(const struct widening_context *context,
                                 const GPtrArray *denied_requests);

/* The families that made none of the asks. */
struct sample widening_test_undenied(const struct family_groups *groups,
                                     const GPtrArray *denied_requests);

/* The figures as keys of a change's evidence, as a new reference. */
json_t *finding_json(const struct finding *finding);

/* The evidence, or what it lacks, in a sentence. The caller frees it. */
char *finding_describe(const struct finding *finding);
