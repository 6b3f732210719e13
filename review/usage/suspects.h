/* Finds the runs that an attacker may have steered: those that made a rare change which only ever
 * followed untrusted content. What they did is not counted as need. */
#pragma once

#include "query/registry.h"
#include "review/usage/family_exposure.h"

typedef struct suspects Suspects;

/* What suspects_describe() needs of a run. */
#define SUSPECT_FIELDS (FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_TRUST))

/* Judges the runs of each template together, from `since` on. Borrows the exposure. */
MUST_CHECK struct suspects *suspects_of_templates(struct history *history,
                                                  const struct registry *registry,
                                                  const struct family_exposure *exposure,
                                                  int64_t since, GError **error);

/* Judges together the runs that the filter selects. */
MUST_CHECK struct suspects *suspects_of_selection(struct history *history,
                                                  const struct registry *registry,
                                                  const struct family_exposure *exposure,
                                                  const struct filter *filter, GError **error);

void suspects_free(struct suspects *suspects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suspects, suspects_free)

bool suspects_has(const struct suspects *suspects, const struct run *run);

/* {"task", "records", "detail"} for a run that it has, as a new reference. */
json_t *suspects_describe(const struct suspects *suspects, const struct run *run);
