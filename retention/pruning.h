/* Which records a prune removes, and why it keeps the other old ones. */
#pragma once

#include "query/history.h"
#include "store/removal/record_ranges.h"

struct pruning {
    int64_t before;
    GArray *ranges; /* of what goes */
    uint64_t kept_log, kept_held, kept_running;
};

/* Looks at the records that were received before a time. Start with `g_auto(Pruning) p = { 0 };`.
 */
MUST_CHECK bool pruning_plan(struct pruning *plan, struct history *history,
                             struct digester *digester, int64_t before, GError **error);
void pruning_clear(struct pruning *plan);

typedef struct pruning Pruning;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pruning, pruning_clear)

/* The index after the last record that goes, or 0 if none does. */
uint64_t pruning_end(const struct pruning *plan);

/* Takes the records from an index on out of the plan. */
void pruning_stop_at(struct pruning *plan, uint64_t index);
