/* What `prune` removed or would remove, and what it kept. */
#pragma once

#include "report/output.h"
#include "retention/pruning.h"

void prune_print(struct output *out, const struct pruning *plan, bool dry_run, bool as_json);

/* `behind` is from a struct prune_result, and may be NULL. */
void prune_warn_of_sinks(struct output *out, json_t *behind, bool forced);
