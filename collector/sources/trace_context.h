/* W3C trace context, as a proxy or a policy engine logs it. */
#pragma once

#include "collector/sources/emitter.h"

/* Any may be empty, and one that is malformed is ignored. */
struct trace_context {
    struct bytes traceparent;       /* the request's header */
    struct bytes trace_id, span_id; /* of the logging program's own span */
};

/* Sets trace_id, parent_span_id and span_id. The header's trace wins over the program's own. */
void emitter_set_trace(struct emitter *emitter, struct trace_context context);
