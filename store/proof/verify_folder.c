#include "store/proof/verify_folder.h"

/* An auditor's copy may come without the key, but a key that is there must be usable. */
static bool check_digest_key(const struct store *store, GError **error)
{
    struct digest_key key;
    g_autoptr(GError) cause = NULL;
    return store_digest_key(store, &key, &cause) || cause->domain == G_FILE_ERROR ||
           fail(error, ERROR_DAMAGED, "the records hold, but %s", cause->message);
}

bool verify_folder(const char *folder, const struct anchors *anchors, struct verification *result,
                   GError **error)
{
    if (anchors->checkpoint && !store_exists(folder))
        return fail(error, ERROR_DAMAGED, "there is a checkpoint, but no log in %s", folder);
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    return snapshot && verify_log(snapshot, anchors, result, error) &&
           verify_derived(store, result, error) && check_digest_key(store, error);
}
