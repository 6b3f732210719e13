#include "collector/admin/token_changes.h"

#include "collector/admin/admin_records.h"
#include "store/provenance.h"

/* What was changed by hand before must not count as the work of this command. */
static bool record_change(struct store *store, const json_t *before, const json_t *after,
                          GError **error)
{
    return admin_record_tokens(store, before, ADMIN_NOTICED, error) &&
           admin_record_tokens(store, after, ADMIN_COMMAND, error);
}

static bool record_and_write(struct store *store, const json_t *before, const json_t *after,
                             GError **error)
{
    if (!record_change(store, before, after, error))
        return fail_within(error, "nothing was changed, since the change cannot be recorded: ");
    if (token_entries_replace(store_folder(store), before, after, error))
        return true;
    g_autoptr(json_t) actual = token_entries_read(store_folder(store), NULL);
    (void)!(actual && admin_record_tokens(store, actual, ADMIN_NOTICED, NULL));
    return false;
}

/* With `terms` it adds a token, and otherwise it rotates one. */
static char *issue_secret(struct store *store, json_t *terms, const struct token_rotation *rotation,
                          GError **error)
{
    g_autoptr(FileLock) lock = admin_records_lock(store_folder(store), true, error);
    g_autoptr(json_t) before = lock ? token_entries_read(store_folder(store), error) : NULL;
    if (!before)
        return NULL;
    g_autoptr(json_t) after = json_deep_copy(before);
    g_autofree char *secret = terms ? token_entries_add(after, terms, error)
                                    : token_entries_rotate(after, rotation, error);
    return secret && record_and_write(store, before, after, error) ? g_steal_pointer(&secret)
                                                                   : NULL;
}

char *token_add(struct store *store, json_t *terms, GError **error)
{
    return issue_secret(store, terms, NULL, error);
}

char *token_rotate(struct store *store, const struct token_rotation *rotation, GError **error)
{
    return issue_secret(store, NULL, rotation, error);
}

/* A record in a backup would sign a second history with the log's key. */
static bool record_revocation(const char *folder, const json_t *before, GError **error)
{
    g_autofree char *original = backup_original(folder);
    if (original)
        return fail(error, ERROR_FAILED, "%s is a backup of %s", folder, original);
    g_autoptr(json_t) after = token_entries_read(folder, error);
    g_autoptr(Store) store = after ? store_open(folder, STORE_WRITE_EXISTING, error) : NULL;
    return store && record_change(store, before, after, error);
}

bool token_revoke(const char *folder, const char *name, GError **unrecorded, GError **error)
{
    /* The lock's holder may be waiting for the log, and a revocation must not. */
    g_autoptr(FileLock) lock =
        store_exists(folder) ? admin_records_lock(folder, false, NULL) : NULL;
    g_autoptr(json_t) before = token_entries_read(folder, error);
    if (!before || !tokens_revoke(folder, name, error))
        return false;
    (void)!(lock ? record_revocation(folder, before, unrecorded)
                 : admin_record_changes_in(folder, unrecorded));
    return true;
}
