/* What one resource pattern was used for, and the tighter patterns that could take its place. Its
 * size is bounded, whatever agents ask for. */
#pragma once

#include "policy/grant.h"
#include "review/usage/run_count.h"

/* `pattern` is borrowed. */
struct pattern_candidates *pattern_candidates_new(const struct location *pattern);
void pattern_candidates_free(struct pattern_candidates *self);

/* Notes a request that the pattern may admit, or is certain to. */
void pattern_candidates_add(struct pattern_candidates *self, const struct run_mark *run,
                            const struct request *request, bool is_certain);

/* The tightest patterns that admit every request and to which no new ones keep being added, in
 * order; or NULL if the pattern must stay. The array is the caller's; its texts are borrowed. */
GPtrArray *pattern_candidates_stable(const struct pattern_candidates *self);
