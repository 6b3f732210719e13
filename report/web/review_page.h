#pragma once

#include "base/error.h"
#include "base/json/json.h"

/* Writes one page for the templates' owners. `results` is an array of review_json(). */
MUST_CHECK bool review_page_new(const json_t *results, const char *path, GError **error);
