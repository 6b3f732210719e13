/* What `erase` did or would do, and where copies may remain. */
#pragma once

#include "report/output.h"
#include "retention/erasure.h"

/* The warnings are diagnostics in either form. */
void erasure_print(struct output *out, const struct erasure *erasure, bool as_json);
