/* Reads whole traces from a log, many in one scan, in bounded memory. */
#pragma once

#include "base/error.h"
#include "event/trace.h"
#include "store/selection.h"

/* The trace is valid only during the call, and has not been resolved. */
typedef void trace_visitor(struct trace *trace, void *context);

struct trace_log {
    log_scanner *scan;
    void *log;
    uint64_t end; /* of the records to read */
};

/* Visits each of these traces, whose ids are distinct. */
MUST_CHECK bool traces_load(struct trace_log from, const GPtrArray *ids, trace_visitor *visit,
                            void *context, GError **error);
