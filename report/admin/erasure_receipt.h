/* What `erase` did or would do, and where copies may remain. */
#pragma once

#include "report/output.h"
#include "retention/erasure.h"

/* `places` has struct erasure_place, the log first. The warnings are diagnostics in either form. */
void erasure_print(struct output *out, const GArray *places, bool confirmed, bool as_json);
