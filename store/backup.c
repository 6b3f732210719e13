#include "store/backup.h"

#include "store/db/folder.h"
#include "store/store_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS_MAX = 16
};

/* Skips files that are copied separately, files that are recreated on demand, and the shipper's
 * spool, which is not part of the log. */
static bool is_left_out(const char *name)
{
    static const char *const patterns[] = {
        CHECKPOINT_FILE, RESERVE_FILE, "catalog.sqlite*", "*.lock",
        "probe.*",       "spool",      "lost+found",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    return g_str_has_prefix(name, DATABASE_FILE);
}

static bool write_file(const char *path, const char *content, size_t size, GError **error)
{
    return g_file_set_contents_full(path, content, (gssize)size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}

static bool copy_file(const char *from, const char *to, GError **error)
{
    g_autofree char *content = NULL;
    size_t size = 0;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(from, &content, &size, &cause))
        return write_file(to, content, size, error);
    /* A temporary file may have been renamed since the folder was listed. */
    return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           fail(error, ERROR_FAILED, "%s", cause->message);
}

/* Copies the files of one folder, and appends its subfolders to `pending`. */
static bool copy_folder(const char *from, const char *to, const char *subfolder, GPtrArray *pending,
                        GError **error)
{
    g_autofree char *from_path = g_build_filename(from, subfolder, NULL);
    g_autofree char *to_path = g_build_filename(to, subfolder, NULL);
    if (g_mkdir_with_parents(to_path, 0700) != 0)
        return fail_errno(error, "cannot create %s", to_path);
    g_autoptr(GDir) listing = g_dir_open(from_path, 0, error);
    if (!listing)
        return false;
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        if (is_left_out(name))
            continue;
        g_autofree char *path = g_build_filename(from_path, name, NULL);
        g_autofree char *copy = g_build_filename(to_path, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            g_ptr_array_add(pending, g_build_filename(subfolder, name, NULL));
        else if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !copy_file(path, copy, error))
            return false;
    }
    return folder_sync(to_path, error);
}

static bool copy_small_files(const char *from, const char *to, GError **error)
{
    g_autoptr(GPtrArray) subfolders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(subfolders, g_strdup("."));
    for (guint i = 0; i < subfolders->len; i++)
        if (!copy_folder(from, to, subfolders->pdata[i], subfolders, error))
            return false;
    return true;
}

static bool copy_database(struct store *store, const char *to, GError **error)
{
    /* Waits for an erasure that is under way, so as not to keep what it is about to remove. */
    g_autofree char *lock_path = g_build_filename(store->folder, REMOVAL_LOCK_FILE, NULL);
    g_autoptr(FileLock) lock G_GNUC_UNUSED = file_lock_take(lock_path, O_RDONLY, NULL);
    g_autofree char *path = g_build_filename(to, DATABASE_FILE, NULL);
    g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, error);
    return txn && txn_copy(txn, path, error);
}

static bool verify_and_write_checkpoint(const char *folder, const struct anchors *anchors,
                                        struct verification *result, GError **error)
{
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    if (!snapshot || !verify_log(snapshot, anchors, result, error))
        return false;
    g_autofree char *path = g_build_filename(folder, CHECKPOINT_FILE, NULL);
    const char *note = snapshot_checkpoint(snapshot);
    return write_file(path, note, strlen(note), error) && folder_sync(folder, error);
}

static bool move_entry(const char *from, const char *to, const char *name, GError **error)
{
    g_autofree char *from_path = g_build_filename(from, name, NULL);
    g_autofree char *to_path = g_build_filename(to, name, NULL);
    return rename(from_path, to_path) == 0 || fail_errno(error, "cannot create %s", to_path);
}

/* Moves the copy into an existing folder, which may be a mount point and so cannot be replaced by a
 * rename. The database goes after the files that it needs, because it makes the folder a log. */
static bool move_into_existing(const char *temporary, const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(temporary, 0, error);
    if (!listing)
        return false;
    if (chmod(folder, 0700) != 0 && errno != EPERM)
        return fail_errno(error, "%s", folder);
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;)
        if (!is_left_out(name) && !move_entry(temporary, folder, name, error))
            return false;
    return folder_sync(folder, error) && move_entry(temporary, folder, DATABASE_FILE, error) &&
           move_entry(temporary, folder, CHECKPOINT_FILE, error);
}

static int remove_entry(const char *path, const struct stat *file G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static bool check_empty(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;)
        if (!g_str_equal(name, "lost+found"))
            return fail(error, ERROR_FAILED, "%s is not empty: it holds %s", folder, name);
    return listing != NULL;
}

static bool check_outside(const char *folder, const char *log, GError **error)
{
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *real_log = realpath(log, NULL);
    if (!real_folder || !real_log)
        return fail_errno(error, "%s", real_log ? folder : log);
    g_autofree char *inside = g_strconcat(real_log, "/", NULL);
    return !g_str_has_prefix(real_folder, inside) ||
           fail(error, ERROR_USAGE, "the copy cannot go inside %s, which it is made from", log);
}

/* The small files are copied first, so that no sink cursor is ahead of the copied records. */
static bool fill_temporary(struct store *store, const char *temporary, GError **error)
{
    /* Taking a snapshot detects a rollback, which only the original's checkpoint file can show. */
    g_autoptr(Snapshot) original = snapshot_new(store, error);
    return original && check_outside(temporary, store->folder, error) &&
           copy_small_files(store->folder, temporary, error) &&
           copy_database(store, temporary, error);
}

bool store_copy(struct store *store, const char *destination, const struct anchors *anchors,
                struct verification *result, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(destination, NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    const bool exists = access(folder, F_OK) == 0;
    if (exists && !check_empty(folder, error))
        return false;
    g_autofree char *temporary = g_strconcat(folder, exists ? "/" : ".", "partial-XXXXXX", NULL);
    if (g_mkdir_with_parents(parent, 0700) != 0 || !g_mkdtemp(temporary))
        return fail_errno(error, "cannot create %s", folder);

    bool copied = fill_temporary(store, temporary, error) &&
                  verify_and_write_checkpoint(temporary, anchors, result, error);
    if (copied && exists)
        copied = move_into_existing(temporary, folder, error);
    else if (copied)
        copied = rename(temporary, folder) == 0 || fail_errno(error, "cannot create %s", folder);
    (void)nftw(temporary, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    return copied && folder_sync(folder, error);
}
