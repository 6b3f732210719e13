/* The two analyses of a review, and the functions with which they record their results. */
#pragma once

#include "review/review.h"

void review_widenings(struct review *review);

/* Runs second, because a widening can be a reason to keep a ratchet rule's trigger. */
void review_revocations(struct review *review);

/* Takes ownership of proposal.grant, .figures and .summary, and sets the key. That is a digest of
 * the template's name, the type and the grant, so it stays the same as evidence grows and as other
 * changes make new versions. */
void review_propose(struct review *review, struct proposal proposal);

/* Takes ownership of change.figures. `format` and its arguments give change.detail. */
void review_withhold(struct review *review, struct withheld change, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The SHA-256 of a value with sorted keys, in hex. The caller frees it. */
char *digest_of_json(const json_t *value);
