/* The rules by which a record takes what it lacks from its credential, its ancestor spans, its task
 * and that task's parents. Everything outside this room reaches them through history.h. */
#pragma once

#include "query/attribution/attribution_cache.h"

/* What any record may take, where it has none of its own. */
#define INHERITED_FIELDS (TRACE_NAME_FIELDS | FIELD_BIT(FIELD_TEMPLATE_VERSION))

/* What a span may take from the tool call that it is part of, even in place of its own. */
#define CALL_FIELDS                                                                  \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_REQUEST) | \
     FIELD_BIT(FIELD_EFFECT) | FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_RECIPIENT))

/* Those whose stored value may give way to another. */
#define REPLACED_FIELDS (CALL_FIELDS | FIELD_BIT(FIELD_PRINCIPAL))

/* What attribution says of its own work. These are never stored. */
#define UNSTORED_FIELDS \
    (FIELD_BIT(FIELD_CLAIMED) | FIELD_BIT(FIELD_TRACE_FAULT) | FIELD_BIT(FIELD_TOOL_SPAN_ID))

#define ATTRIBUTED_FIELDS (INHERITED_FIELDS | CALL_FIELDS | UNSTORED_FIELDS)

/* Those of them that attribution can set in a log that uses traces so. */
field_set attributed_fields(enum trace_use use);

/* The stored fields from which the `wanted` ones can be attributed, themselves included. */
field_set attribution_inputs(field_set wanted, enum trace_use use);

/* Fills in the `wanted` fields, with texts that last until the next call. A principal gets its main
 * name and spelling. */
MUST_CHECK bool attribute(struct attribution_cache *cache, struct event *record, field_set wanted,
                          GError **error);
