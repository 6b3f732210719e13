/* The rules by which a record inherits missing fields from its credential, its ancestor spans, its
 * task and that task's parents. Code outside query/ uses them through history.h. */
#pragma once

#include "query/attribution/attribution_cache.h"

/* The fields that any record may inherit, where it has no value of its own. */
#define INHERITED_FIELDS (TRACE_NAME_FIELDS | FIELD_BIT(FIELD_TEMPLATE_VERSION))

/* The fields that a span may inherit from the tool call that it is part of, even over its own
 * values. */
#define CALL_FIELDS                                                                  \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_REQUEST) | \
     FIELD_BIT(FIELD_EFFECT) | FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_RECIPIENT))

/* The fields whose stored value attribution may replace. */
#define REPLACED_FIELDS (CALL_FIELDS | FIELD_BIT(FIELD_PRINCIPAL))

/* The fields that describe the attribution itself. They are never stored. */
#define UNSTORED_FIELDS \
    (FIELD_BIT(FIELD_CLAIMED) | FIELD_BIT(FIELD_TRACE_FAULT) | FIELD_BIT(FIELD_TOOL_SPAN_ID))

#define ATTRIBUTED_FIELDS (INHERITED_FIELDS | CALL_FIELDS | UNSTORED_FIELDS)

/* The ATTRIBUTED_FIELDS that attribution can set in a log with this use of traces. */
field_set attributed_fields(enum trace_use use);

/* The stored fields from which the `wanted` ones can be attributed, themselves included. */
field_set attribution_inputs(field_set wanted, enum trace_use use);

/* Fills in the `wanted` fields, with strings that last until the next call. A principal gets its
 * main name and spelling. */
MUST_CHECK bool attribute(struct attribution_cache *cache, struct event *record, field_set wanted,
                          GError **error);
