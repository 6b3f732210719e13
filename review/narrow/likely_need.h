/* Reasons to keep a grant, or some of its effects, that no run has used. */
#pragma once

#include "review/review.h"

/* Why the template probably needs these effects of a grant after all, as a phrase that the caller
 * frees; or NULL. `effects` is 0 when only resources would go. `weights` are peer_weights(). */
char *likely_need(const struct review *review, const double *weights, const struct grant *grant,
                  uint32_t effects);
