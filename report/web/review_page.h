#pragma once

#include "report/output.h"

/* One page for the templates' owners, which the caller frees. `results` is an array of
 * review_json(). */
GString *review_page_new(const struct output *out, const json_t *results, const char *owner);
