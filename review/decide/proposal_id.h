/* A proposal's id names the change, and the options under which a review made it, so that the id
 * alone is enough to make the same review again:
 *
 *     3f9c2a71b0de              the key, under the default options
 *     3f9c2a71b0de-r5d0u-a41    --min-runs 5 --min-days 0 --count-unknown, and check digits
 *     3f9c2a71b0de-r30d7b150s1790812800-07c    --max-break 1.5, and --since in epoch seconds */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

#include <stdint.h>

struct review_options {
    uint64_t min_runs;  /* successful runs that must have done without a grant */
    uint64_t min_days;  /* from the first of them to the last */
    bool count_unknown; /* ended runs without an outcome count too, as weaker evidence */
    uint64_t max_break; /* in hundredths of a percent */
    int64_t since;      /* a whole second after the epoch, or INT64_MIN */
};

enum {
    DEFAULT_MAX_BREAK = 300,
    MAX_BREAK_ALL = 10000,
};

static inline double max_break_share(uint64_t max_break)
{
    return (double)max_break / MAX_BREAK_ALL;
}

#define DEFAULT_REVIEW_OPTIONS \
    ((struct review_options){  \
        .min_runs = 30, .min_days = 7, .max_break = DEFAULT_MAX_BREAK, .since = INT64_MIN })

bool review_options_equal(struct review_options left, struct review_options right);

/* {"min_runs", "min_days", "count_unknown", "max_break", "since"}, as a new reference. */
json_t *review_options_json(struct review_options options);

/* The flags for those that are not the default, each after a space. The caller frees them. */
char *review_options_flags(struct review_options options);

/* False if it is no such object. */
bool review_options_from_json(json_t *document, struct review_options *options);

enum {
    PROPOSAL_KEY_DIGITS = 12
};

struct proposal_id {
    char key[PROPOSAL_KEY_DIGITS + 1];
    struct review_options options;
};

/* The caller frees the result. */
char *proposal_id_format(const char *key, struct review_options options);

/* What no review could have printed is ERROR_INPUT. */
MUST_CHECK bool proposal_id_parse(const char *text, struct proposal_id *id, GError **error);
