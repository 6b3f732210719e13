/* The task starts, credentials and spans that the attribution of some records depends on. Removing
 * them would leave those records unattributed. A task's end and transitions are kept with its
 * start, or the task would seem to be still running, with all its grants. */
#pragma once

#include "query/attribution/attribution.h"

/* What a record must have been read with. */
#define ATTRIBUTION_DEPS_FIELDS                                                            \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_TASK) |               \
     FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_PRINCIPAL) | \
     FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_UNTIL))

typedef struct attribution_deps AttributionDeps;

/* Borrows the source. */
struct attribution_deps *attribution_deps_new(struct record_source *source);
void attribution_deps_free(struct attribution_deps *deps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AttributionDeps, attribution_deps_free)

/* Both take attributed records. */
MUST_CHECK bool attribution_deps_add(struct attribution_deps *deps, const struct event *record,
                                     GError **error);
bool attribution_deps_has(const struct attribution_deps *deps, const struct event *record);

/* Call it after the last record is added. A credential that a principal renews again and again then
 * no longer counts, once it had expired and been replaced before any of those records used it.
 * attribution_deps_has() then needs `expires` too. */
MUST_CHECK bool attribution_deps_drop_replaced(struct attribution_deps *deps, GError **error);
