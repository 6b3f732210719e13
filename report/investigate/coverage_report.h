/* The answer of `coverage`. The unended tasks come from a temporary file, so printing can fail. */
#pragma once

#include "query/coverage/coverage.h"
#include "report/output.h"

MUST_CHECK bool coverage_print(struct output *out, const struct coverage *report, GError **error);
MUST_CHECK bool coverage_print_json(struct output *out, const struct coverage *report,
                                    GError **error);
