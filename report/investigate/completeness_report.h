/* What share of calls has a person, task, effect and resource, and which setting would raise it. */
#pragma once

#include "base/json/json.h"
#include "query/coverage/completeness.h"
#include "report/output.h"

json_t *call_counts_to_json(const struct call_counts *counts);

/* A section, if there is any call or client span. */
void completeness_print(struct output *out, const struct completeness *report);

/* The same in a few diagnostics, if any call lacks something. */
void completeness_warn(struct output *out, const struct completeness *report, bool is_whole);
