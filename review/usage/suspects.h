/* Finds the runs that an attacker may have steered: those that made a rare change which only ever
 * followed untrusted content. What they did is not counted as need. */
#pragma once

#include "review/usage/changes.h"

typedef struct suspects Suspects;

/* Borrows the query's exposure. */
MUST_CHECK struct suspects *suspects_find(struct history *history, struct change_query query,
                                          GError **error);

void suspects_free(struct suspects *suspects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suspects, suspects_free)

bool suspects_has(const struct suspects *suspects, const struct run *run);

/* {"task", "principal", "time", "records", "detail"} for a run that it has, as a new reference. The
 * run must have been read with CHANGE_FIELDS. */
json_t *suspects_describe(const struct suspects *suspects, const struct run *run);
