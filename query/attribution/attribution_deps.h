/* The task starts, credentials and spans on which the attribution of some records stands. To keep a
 * record and remove these would leave it nobody's. A start keeps its task's end, or it would seem
 * to run.
 */
#pragma once

#include "query/attribution/attribution.h"

/* What a record must have been read with. */
#define FOOTING_FIELDS                                                                     \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_TASK) |               \
     FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_PRINCIPAL) | \
     FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_UNTIL))

typedef struct footing Footing;

/* Borrows the source. */
struct footing *footing_new(struct source *source);
void footing_free(struct footing *footing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footing, footing_free)

/* Both take attributed records. */
MUST_CHECK bool footing_add(struct footing *footing, const struct event *record, GError **error);
bool footing_has(const struct footing *footing, const struct event *record);
