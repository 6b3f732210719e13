#include "collector/restore.h"

#include "collector/tokens.h"
#include "store/backup.h"
#include "store/db/folder.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct restore {
    const struct restore_request *request;
    struct snapshot *backup;
    uid_t owners[3];    /* ours, the backup's and its source's */
    GPtrArray *folders; /* that may hold the replaced log, by their real paths */
    GArray *carried;
};

/* Whether the folder's checkpoint file has the backup's origin; `otherwise` if it has no
 * such file. */
static bool has_same_origin(const struct restore *restore, const char *folder, bool otherwise)
{
    struct checkpoint checkpoint;
    if (!folder_read_checkpoint(folder, &checkpoint))
        return otherwise;
    return g_str_equal(checkpoint.origin, snapshot_origin(restore->backup));
}

/* Anyone can copy a checkpoint, so a stranger's folder could ask for any erasure. */
static bool has_trusted_owner(const struct restore *restore, const char *folder)
{
    struct stat facts;
    if (stat(folder, &facts) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(restore->owners); i++)
        if (facts.st_uid == restore->owners[i])
            return true;
    return false;
}

static void consider(struct restore *restore, const char *path)
{
    g_autofree char *folder = realpath(path, NULL);
    g_autofree char *backup = realpath(restore->request->backup, NULL);
    if (folder && g_strcmp0(folder, backup) != 0 && has_trusted_owner(restore, folder) &&
        store_exists(folder) && !folder_has(folder, SOURCE_FILE) &&
        !folder_has(folder, UNFINISHED_FILE) && has_same_origin(restore, folder, true) &&
        !g_ptr_array_find_with_equal_func(restore->folders, folder, g_str_equal, NULL))
        g_ptr_array_add(restore->folders, g_steal_pointer(&folder));
}

static void look_around(struct restore *restore, const char *path)
{
    g_autofree char *folder = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    consider(restore, folder);
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *sibling = g_build_filename(parent, name, NULL);
        consider(restore, sibling);
    }
}

static void find_previous(struct restore *restore)
{
    const struct restore_request *request = restore->request;
    if (request->previous) {
        g_ptr_array_add(restore->folders, g_strdup(request->previous));
        return;
    }
    struct stat backup;
    restore->owners[0] = restore->owners[2] = geteuid();
    restore->owners[1] = stat(request->backup, &backup) == 0 ? backup.st_uid : geteuid();
    g_autofree char *source = backup_source(request->backup, &restore->owners[2]);
    if (source)
        look_around(restore, source);
    look_around(restore, request->destination);
}

static bool lists_token(const json_t *tokens, const json_t *token)
{
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *other = json_array_get(tokens, i);
        if (g_strcmp0(json_text_at(other, "name"), json_text_at(token, "name")) == 0 &&
            g_strcmp0(json_text_at(other, "created"), json_text_at(token, "created")) == 0)
            return true;
    }
    return false;
}

static bool repeat_revocations(const char *copy, struct carried *carried, GError **error)
{
    g_autoptr(json_t) restored = tokens_list(copy, error);
    if (json_array_size(restored) == 0)
        return restored != NULL;
    g_autoptr(json_t) valid =
        folder_has(carried->folder, "tokens.json") ? tokens_list(carried->folder, NULL) : NULL;
    if (!valid && !carried->problem)
        carried->problem = g_strdup("its tokens cannot be read");
    for (size_t i = 0; valid && i < json_array_size(restored); i++) {
        const json_t *token = json_array_get(restored, i);
        if (lists_token(valid, token))
            continue;
        if (!tokens_revoke(copy, json_text_at(token, "name"), error))
            return false;
        carried->revocations++;
    }
    return true;
}

static bool carry_from(struct restore *restore, const char *folder, const char *copy,
                       GError **error)
{
    const bool named = restore->request->previous != NULL;
    g_array_append_vals(restore->carried, &(struct carried){ .folder = g_strdup(folder) }, 1);
    const guint last = restore->carried->len - 1;
    struct carried *carried = &g_array_index(restore->carried, struct carried, last);
    if (!carry_over(restore->backup, copy, restore->folders->len == 1, carried, error))
        return false;
    if (carried->state == PREVIOUS_READ ||
        (carried->state == PREVIOUS_UNREADABLE && has_same_origin(restore, folder, named)))
        return repeat_revocations(copy, carried, error);
    g_array_remove_index(restore->carried, last);
    return !named ||
           fail(error, ERROR_USAGE, "the log in %s does not continue this backup", folder);
}

static bool carry_from_all(const char *copy, void *context, GError **error)
{
    struct restore *restore = context;
    if (!restore->request->as_is)
        find_previous(restore);
    for (guint i = 0; i < restore->folders->len; i++)
        if (!carry_from(restore, restore->folders->pdata[i], copy, error))
            return fail_within(error, "cannot carry over what came after the backup: ");
    return true;
}

static void clear_carried(void *carried)
{
    carried_clear(carried);
}

GArray *restore_backup(const struct restore_request *request, struct verification *result,
                       GError **error)
{
    if (request->previous && !store_exists(request->previous)) {
        fail(error, ERROR_USAGE, "there is no log in %s", request->previous);
        return NULL;
    }
    g_autoptr(Store) store = store_open(request->backup, STORE_READ, error);
    g_autoptr(Snapshot) backup = store ? snapshot_new(store, error) : NULL;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) carried = g_array_new(false, false, sizeof(struct carried));
    g_array_set_clear_func(carried, clear_carried);
    struct restore restore = { request, backup, .folders = folders, .carried = carried };
    return backup && store_restore(store, request->destination, carry_from_all, &restore, result,
                                   error)
               ? g_steal_pointer(&carried)
               : NULL;
}
