/* The operator's own secret patterns, and the redactors that apply them.
 *
 * The patterns are those in the file `secret-patterns` of a log's folder, if there is one, followed
 * by `extra`, which is NULL or ends in NULL. A pattern in `extra` that does not compile is
 * ERROR_USAGE. */
#pragma once

#include "store/store.h"

/* With the log's own digest key. */
MUST_CHECK struct redactor *redactor_for_log(const struct store *store, const char *const *extra,
                                             GError **error);

/* The folder need not hold a log. A NULL key means a random one, for when no digest is kept. */
MUST_CHECK struct redactor *redactor_for_folder(const char *folder, const char *const *extra,
                                                const struct digest_key *key, GError **error);

/* With the digest key in a file, such as a shipper's. */
MUST_CHECK struct redactor *redactor_for_key_file(const char *folder, const char *const *extra,
                                                  const char *key_path, GError **error);

/* For a caller that makes many redactors. Free the result with g_strfreev(). */
MUST_CHECK char **secret_patterns_load(const char *folder, const char *const *extra,
                                       GError **error);
