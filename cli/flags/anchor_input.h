/* Reads the checkpoints and keys that users keep outside a log. The caller frees each result. */
#pragma once

#include "base/error.h"

/* The signed note in a file, not yet parsed. */
MUST_CHECK char *read_saved_checkpoint(const char *path, GError **error);

/* The value of --verifier-key. What is not a key is ERROR_USAGE. */
MUST_CHECK char *read_verifier_key(const char *typed, GError **error);
