/* Reads the token that a client shows to a collector. */
#pragma once

#include "base/error.h"

/* The secret in a file, or for a NULL path in $AALOG_TOKEN, which the caller frees. Leaves `token`
 * NULL if none is given. */
MUST_CHECK bool token_file_read(const char *path, char **token, GError **error);
