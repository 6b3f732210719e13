/* The analyses of a review, and the functions with which they record their results. */
#pragma once

#include "review/review.h"
#include "review/usage/held_grants.h"

#define QUARTER (90 * G_TIME_SPAN_DAY)

/* Even with --min-runs 0, it takes one run to show anything. */
static inline uint64_t review_min_runs(const struct review *review)
{
    return MAX(review->options.min_runs, 1);
}

void review_widenings(struct review *review);

/* Runs second, because a widening can be a reason to keep a ratchet rule's trigger. */
void review_revocations(struct review *review);

/* Sets what each removal is expected to break. Templates learn from each other, so it takes every
 * `struct review`. */
void reviews_estimate_risks(const GPtrArray *reviews);

/* Withholds the removals that do not fit. */
void review_fit_budget(struct review *review);

/* Runs last, since a grant that is to be revoked needs no alternative. */
void review_alternatives(struct review *review);

/* Whether the template still grants something, but has not run for a quarter. */
bool review_is_dormant(const struct review *review);

/* The key is a digest of the template's name, the type and the grant, so it stays the same as
 * evidence grows and as other changes make new versions. */
void proposal_set_key(const struct review *review, struct proposal *proposal);

/* Both take ownership of what the proposal holds, and set its key. */
void review_propose(struct review *review, struct proposal proposal);
void review_offer(struct review *review, struct proposal alternative);

/* What to add to a detail that blames a lack of outcomes; "" if --count-unknown would not help. */
const char *review_outcome_hint(const struct review *review);

/* Takes ownership of change.figures. `format` and its arguments give change.detail. */
void review_withhold(struct review *review, struct withheld change, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The SHA-256 of a value with sorted keys, in hex. The caller frees it. */
char *digest_of_json(const json_t *value);

/* A timestamp, or null for INT64_MIN, as a new reference. */
json_t *time_json(int64_t time);
