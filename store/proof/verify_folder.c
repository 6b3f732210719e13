#include "store/proof/verify_folder.h"

#include "store/db/folder.h"
#include "store/digest_key.h"
#include "store/proof/keys.h"

bool verify_digest_key(const struct store *store, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (store_check_digest_key(store, &cause) || !error_is(cause, ERROR_DAMAGED))
        return true;
    return fail(error, cause->code, "the records hold, but %s", cause->message);
}

/* The note may be some commits behind. Its root is beyond checking once it is inside a pruned run,
 * but then it is still signed. */
static bool check_note(struct snapshot *snapshot, const GString *note, bool *holds, GError **error)
{
    struct checkpoint checkpoint;
    *holds = strlen(note->str) == note->len && checkpoint_parse(note->str, &checkpoint, NULL) &&
             checkpoint.size <= snapshot_size(snapshot);
    if (!*holds)
        return true;
    g_autofree char *key =
        snapshot_key_at(snapshot, snapshot_verifier_key(snapshot), checkpoint.size, error);
    if (!key)
        return false;
    struct hash root;
    *holds = checkpoint_verify(note->str, key, &checkpoint, NULL) &&
             (!snapshot_root_at(snapshot, checkpoint.size, &root, NULL) ||
              hash_equal(&root, &checkpoint.root));
    return true;
}

static bool verify_checkpoint_file(struct snapshot *snapshot, const GString *note,
                                   struct verification *result, GError **error)
{
    bool holds = true;
    if (note && !check_note(snapshot, note, &holds, error))
        return false;
    result->derived = !holds;
    return holds || fail(error, ERROR_DAMAGED,
                         "the file " CHECKPOINT_FILE " is not a checkpoint that this log signed");
}

bool verify_folder(const char *folder, const struct anchors *anchors, struct verification *result,
                   GError **error)
{
    if (anchors->checkpoint && !store_exists(folder))
        return fail(error, ERROR_DAMAGED, "there is a checkpoint, but no log in %s", folder);
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    /* Read first, so that it cannot be ahead of the snapshot. */
    g_autoptr(GString) note = folder_read_note(folder);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    return snapshot && verify_log(snapshot, anchors, result, error) &&
           verify_derived(store, result, error) &&
           verify_checkpoint_file(snapshot, note, result, error) && verify_digest_key(store, error);
}
