/* The rules by which a record takes what it lacks from its credential, its task and that task's
 * parents. Everything outside this room reaches them through history.h. */
#pragma once

#include "query/directory.h"

#define ATTRIBUTED_FIELDS                                                             \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_TEMPLATE) | \
     FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_ACTOR))

/* The stored fields from which the `wanted` ones can be attributed, themselves included. */
field_set attribution_inputs(field_set wanted);

/* Fills in the `wanted` fields, with texts that last until the next call. A principal gets its main
 * name. */
MUST_CHECK bool attribute(struct directory *directory, struct event *record, field_set wanted,
                          GError **error);
