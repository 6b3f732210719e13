/* The keys of a template file. One set of tables checks a document and gives its JSON Schema. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

/* Checks keys, types and sizes, but not references between parts. Fails with ERROR_INPUT. */
MUST_CHECK bool template_check_keys(json_t *document, GError **error);
