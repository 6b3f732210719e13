/* The log's signing key, and the keys before it.
 *
 * A rotation is a log.key record whose document has the `previous` verifier key, the new `key`, and
 * an `endorsement`: a note in which the previous key names the new one. The commit that holds the
 * record is the first that the new key signs. A log.key record with a `digest_key` instead is no
 * rotation: see digest_key.h. */
#pragma once

#include "store/proof/note.h"
#include "store/snapshot.h"

/* The signer whose verifier key is `expected`; with NULL, whichever is there, or a new one. */
MUST_CHECK struct signer *signer_load(const char *folder, const char *origin, const char *expected,
                                      GError **error);

/* Copies the key whose verifier key is `expected` from one log's folder to another's, if it is
 * there. */
MUST_CHECK bool signing_key_copy(const char *from, const char *to, const char *origin,
                                 const char *expected, bool *found, GError **error);

/* `user` names who did it. Other processes take up the new key at their next commit. */
MUST_CHECK bool store_rotate_key(struct store *store, const char *user, GError **error);

/* Follows the rotations from the key `trusted`, which may be an earlier or a later one, and returns
 * the verifier key that signed the checkpoint of `size` records. The caller frees it. A rotation
 * that is not endorsed is ERROR_DAMAGED. */
MUST_CHECK char *snapshot_key_at(struct snapshot *snapshot, const char *trusted, uint64_t size,
                                 GError **error);
