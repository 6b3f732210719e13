/* `ingest --follow`. */
#pragma once

#include "cli/intake_report.h"

/* Follows the inputs until a signal comes, they all end, or `*store_error` is set. The report's
 * `take_batch` must have made a batch durable, or set that error, by the time it returns. */
MUST_CHECK bool follow_inputs(const char *log_folder, const char *const *operands,
                              struct intake_options intake, _Atomic(GError *) *store_error,
                              GError **error);
