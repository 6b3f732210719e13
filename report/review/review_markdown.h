#pragma once

#include "report/output.h"

/* Markdown that fits in one comment on a pull request, and says what it left out. `results` is an
 * array of review_json(). The caller frees the text, which ends in a newline. */
char *review_markdown(const struct output *out, const json_t *results);
