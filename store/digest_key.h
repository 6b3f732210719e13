/* Ties a log to its digest key. Under another key a hold covers nothing, a secret is not found,
 * and an event that is read again is stored again. So the log keeps a hash of the key, from the
 * first commit of a process that uses it. */
#pragma once

#include "store/db/db.h"
#include "store/store.h"

/* ERROR_DAMAGED if the file is malformed or holds another key; ERROR_FAILED if it is unreadable. */
MUST_CHECK bool store_check_digest_key(const struct store *store, GError **error);

/* False until that commit, and if the log cannot be read. */
bool store_has_digest_key(const struct store *store);

/* For a key that is lost: makes the file's key the log's, or a new one if the file has none, and
 * says so in a log.key record. `*changed` is false if the key was the log's already. */
MUST_CHECK bool store_accept_digest_key(struct store *store, const char *user, bool *changed,
                                        GError **error);

/* In a write transaction. Unless `replace` is set, it fails if the log has another key. */
MUST_CHECK bool digest_key_bind(struct txn *txn, const struct digest_key *key, bool replace,
                                GError **error);

/* Whether the log now has another key than store_digest_key() gave. `error` then says so. */
bool digest_key_was_replaced(const struct store *store, struct txn *txn, GError **error);
