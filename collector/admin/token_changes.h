/* Changes of tokens, each with its log.admin record. A new secret is recorded before it works. A
 * revocation works first, and is recorded as soon as that is possible. */
#pragma once

#include "collector/admin/token_entries.h"
#include "store/store.h"

/* As token_entries_add() and token_entries_rotate(), on the log's file. */
MUST_CHECK char *token_add(struct store *store, json_t *terms, GError **error);
MUST_CHECK char *token_rotate(struct store *store, const struct token_rotation *rotation,
                              GError **error);

/* As tokens_revoke(). On success, `unrecorded` is set if the record could not be written yet. */
MUST_CHECK bool token_revoke(const char *folder, const char *name, GError **unrecorded,
                             GError **error);
