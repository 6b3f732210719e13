#include "collector/publishing.h"

#include "store/snapshot.h"

#include <inttypes.h>

bool publish_checkpoint(struct store *store, const char *folder, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    if (!snapshot)
        return false;
    const char *note = snapshot_checkpoint(snapshot);
    g_autofree char *path =
        g_strdup_printf("%s/%020" PRIu64 ".checkpoint", folder, snapshot_size(snapshot));
    g_autofree char *published = NULL;
    if (g_file_get_contents(path, &published, NULL, NULL))
        return g_str_equal(published, note) ||
               fail(error, ERROR_FAILED, "%s holds another checkpoint of the same size", path);
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return fail_errno(error, "cannot make %s", folder);
    return g_file_set_contents_full(
        path, note, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0644, error);
}
