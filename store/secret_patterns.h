/* The operator's own secret patterns. */
#pragma once

#include "base/error.h"

/* Those in the log folder's `secret-patterns`, if it has one, and then `extra`, which ends in NULL.
 * All of them compile: a bad one in `extra` is ERROR_USAGE. Free the result with g_strfreev(). */
MUST_CHECK char **secret_patterns_load(const char *folder, const char *const *extra,
                                       GError **error);
