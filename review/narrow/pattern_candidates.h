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

/* The sorted patterns of the tightest level that admits every request and is stable, meaning that
 * new runs have stopped adding patterns to it. NULL if the pattern must stay. The caller owns the
 * array, but not its strings. */
GPtrArray *pattern_candidates_stable(const struct pattern_candidates *self);
