/* Follows several inputs into a local log, for `ingest --follow`. */
#pragma once

#include "collector/follow/follow.h"

/* How the caller paces and ends a loop over followers. */
struct follow_control {
    bool (*stopping)(void);
    void (*wait)(void *context); /* sleeps a little, when no input has anything to read */
    void *context;
};

/* Runs until the caller stops it, all inputs end, or `*store_error` is set. The intake's listener
 * must have made a batch durable, or set that error, by the time it returns. */
MUST_CHECK bool follow_inputs(const char *log_folder, const char *const *operands,
                              const struct follow_options *options, struct follow_control control,
                              _Atomic(GError *) *store_error, GError **error);
