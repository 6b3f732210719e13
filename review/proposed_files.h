#pragma once

#include "query/registry.h"

/* Writes the proposed template of each of the `results`, an array of review_json(), into a folder.
 * It replaces the file that holds the template, in that file's order of keys. If such a file has
 * edits that are not registered, nothing is written, and that is ERROR_INPUT. `written` gains the
 * path of each file, for the caller to free. */
MUST_CHECK bool proposed_files_write(const json_t *results, const struct registry *registry,
                                     const char *folder, GPtrArray *written, GError **error);
