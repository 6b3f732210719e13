/* The file of a log's tokens: a JSON array with an entry for each. An entry has the token's terms
 * (token_terms.h), and:
 *
 *     created             when it was added, which tells it from earlier tokens of its name
 *     sha256              the hash of its secret. With `templates` it is in capitals, so that a
 *                         version which would ignore that limit does not know the secret
 *     rotated, previous   when that last changed, and the {"sha256", "until"} of earlier secrets
 *     revoked             when, or true if that is not known */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

#include <stdint.h>

#define TOKENS_FILE "tokens.json"

/* Every entry, revoked ones too, as a new reference. */
MUST_CHECK json_t *token_entries_read(const char *folder, GError **error);

/* Writes `next`, unless the file has changed since `read` was read from it. */
MUST_CHECK bool token_entries_replace(const char *folder, const json_t *read, const json_t *next,
                                      GError **error);

bool token_entry_is_revoked(const json_t *entry);

/* Leaves `time` alone if the object lacks the key. False if the value is not a time. */
bool token_entry_time(const json_t *object, const char *key, int64_t *time);

/* The caller frees it. */
char *token_hash_secret(const char *secret);

/* These change entries in memory, and return the new secret, which the caller frees. A name that is
 * in use, or is not, is ERROR_USAGE. */
MUST_CHECK char *token_entries_add(json_t *entries, json_t *terms, GError **error);

struct token_rotation {
    const char *name;
    GTimeSpan overlap; /* how long the earlier secrets still work, at most */
    int64_t expires;   /* 0 to keep the token's expiry */
};

MUST_CHECK char *token_entries_rotate(json_t *entries, const struct token_rotation *rotation,
                                      GError **error);

/* Changes the file, even on a full disk. An unknown name is ERROR_USAGE. */
MUST_CHECK bool tokens_revoke(const char *folder, const char *name, GError **error);

/* The entries without their hashes, and each with its "state". A new reference. */
MUST_CHECK json_t *tokens_list(const char *folder, bool with_revoked, GError **error);

/* Repeats in a restored folder the revocations and rotations that the `later` entries show, and
 * counts the tokens that lost a secret. */
MUST_CHECK bool tokens_carry_over(const char *folder, const json_t *later, uint64_t *count,
                                  GError **error);
