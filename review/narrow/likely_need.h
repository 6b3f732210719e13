/* Reasons to keep a grant, or some of its effects, that no run has used. */
#pragma once

#include "review/review.h"

/* Why the template probably needs these effects of a grant after all, as a phrase that the caller
 * frees; or NULL. `effects` is 0 when only resources would go. */
char *likely_need(const struct review *review, const struct grant *grant, uint32_t effects);

/* One of those reasons. A grant is a guard if it needs approval or triggers a ratchet rule.
 * Revoking it would let its requests through an overlapping grant that does neither. */
char *need_as_guard(const struct review *review, const struct grant *grant);

/* The id of another grant, present or proposed, that may cover some of the same requests. */
const char *find_overlap(const struct review *review, const struct grant *grant);
