/* A copy is made in these steps, and can be killed at any of them:
 *
 * 1. Put UNFINISHED_FILE in the empty destination, and lock it. No write begins a log there now.
 * 2. Copy the log to a folder inside the destination, which may be a mount point, and verify it.
 * 3. Move the files up. The database goes last, because it makes the folder a log.
 * 4. Delete UNFINISHED_FILE.
 *
 * A backup to an absent folder does this under another name, and takes its own before step 4. */
#include "store/backup.h"

#include "store/db/folder.h"
#include "store/proof/keys.h"
#include "store/proof/verify_folder.h"
#include "store/provenance.h"
#include "store/store_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_SUFFIX "-journal"
#define STAGING "partial-copy"

enum {
    OPEN_FOLDERS_MAX = 16
};

/* Skips files that are copied separately, files that are recreated on demand, and the shipper's
 * spool, which is not part of the log. */
static bool is_left_out(const char *name)
{
    static const char *const patterns[] = {
        CHECKPOINT_FILE, RESERVE_FILE,    "catalog.sqlite*", "*.lock", "probe.*",        "spool",
        "lost+found",    UNFINISHED_FILE, SOURCE_FILE,       STAGING,  SERVE_STATE_FILE, "outbox",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    return g_str_has_prefix(name, DATABASE_FILE);
}

/* `*content` is NULL if the file is not there: a temporary one may have been renamed since the
 * folder was listed. */
static bool read_file(const char *path, GBytes **content, GError **error)
{
    char *bytes = NULL;
    size_t size = 0;
    g_autoptr(GError) cause = NULL;
    g_clear_pointer(content, g_bytes_unref);
    if (g_file_get_contents(path, &bytes, &size, &cause))
        *content = g_bytes_new_take(bytes, size);
    return *content || g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           fail(error, ERROR_FAILED, "%s", cause->message);
}

static bool write_file(const char *path, GBytes *content, GError **error)
{
    return !content ||
           file_replace(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content), error);
}

/* A follower changes its SQLite file in place. If that is the same before and after its journal is
 * read, the two are as a crash would leave them, which SQLite repairs. */
static bool copy_file(const char *from, const char *to, GError **error)
{
    g_autofree char *from_journal = g_strconcat(from, JOURNAL_SUFFIX, NULL);
    g_autofree char *to_journal = g_strconcat(to, JOURNAL_SUFFIX, NULL);
    g_autoptr(GBytes) content = NULL;
    g_autoptr(GBytes) journal = NULL;
    g_autoptr(GBytes) again = NULL;
    do {
        if (!read_file(from, &content, error) || !read_file(from_journal, &journal, error) ||
            (journal && !read_file(from, &again, error)))
            return false;
    } while (journal && content && again && !g_bytes_equal(content, again));
    return write_file(to, content, error) && write_file(to_journal, journal, error);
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
        if (is_left_out(name) || g_str_has_suffix(name, JOURNAL_SUFFIX))
            continue;
        g_autofree char *path = g_build_filename(from_path, name, NULL);
        g_autofree char *copy = g_build_filename(to_path, name, NULL);
        /* A harness's outbox is another log, whose cursors are of no use without its records. */
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
            !store_exists(path))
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

/* Begins the transaction to copy, and copies the key that signs its head. A rotation may destroy
 * that key first, and then a later head is taken. A folder may also just not hold its key. */
static struct txn *begin_with_key(struct store *store, const char *to, GError **error)
{
    for (char tried[NAME_BYTES] = "";;) {
        g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, error);
        struct head head;
        bool found = false;
        if (!txn || !head_read(txn, &head, error) ||
            !signing_key_copy(store->folder, to, head.origin, head.verifier_key, &found, error))
            return NULL;
        if (found || g_str_equal(tried, head.verifier_key))
            return g_steal_pointer(&txn);
        g_strlcpy(tried, head.verifier_key, sizeof tried);
    }
}

/* The small files are copied first, so that no sink cursor is ahead of the copied records. */
static bool copy_log(struct store *store, const char *to, GError **error)
{
    /* Taking a snapshot detects a rollback, which only the original's checkpoint file can show. */
    g_autoptr(Snapshot) original = snapshot_new(store, error);
    if (!original)
        return false;
    /* Waits for an erasure that is under way, so as not to keep what it is about to remove. */
    g_autofree char *lock_path = g_build_filename(store->folder, REMOVAL_LOCK_FILE, NULL);
    g_autoptr(FileLock) lock G_GNUC_UNUSED = file_lock_take(lock_path, O_RDONLY, NULL);
    g_autofree char *path = g_build_filename(to, DATABASE_FILE, NULL);
    g_autoptr(Txn) txn =
        copy_small_files(store->folder, to, error) ? begin_with_key(store, to, error) : NULL;
    return txn && txn_copy(txn, path, error);
}

static bool verify_and_write_checkpoint(const char *folder, const char *original,
                                        struct verification *result, GError **error)
{
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    if (!snapshot || !verify_log(snapshot, &(struct anchors){ 0 }, result, error))
        return false;
    if (!verify_digest_key(store, NULL))
        return fail(error, ERROR_DAMAGED, "%s/" DIGEST_KEY_FILE " is not this log's digest key",
                    original);
    g_autofree char *path = g_build_filename(folder, CHECKPOINT_FILE, NULL);
    const char *note = snapshot_checkpoint(snapshot);
    return file_replace(path, note, strlen(note), error);
}

static int remove_entry(const char *path, const struct stat *file G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static bool remove_tree(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) == 0 ||
           errno == ENOENT || fail_errno(error, "cannot remove %s", path);
}

/* With `staging`, the folder may hold what an earlier attempt moved up from there. */
static bool check_empty(const char *folder, const char *staging, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;)
        if (!g_str_equal(name, "lost+found") &&
            !(staging && (is_left_out(name) || folder_has(staging, name))))
            return fail(error, ERROR_FAILED, "%s is not empty: it holds %s", folder, name);
    return listing != NULL;
}

static bool move_entry(const char *from, const char *to, const char *name, GError **error)
{
    g_autofree char *from_path = g_build_filename(from, name, NULL);
    g_autofree char *to_path = g_build_filename(to, name, NULL);
    return remove_tree(to, name, error) &&
           (rename(from_path, to_path) == 0 || fail_errno(error, "cannot create %s", to_path));
}

static bool move_up(const char *staging, const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(staging, 0, error);
    if (!listing || !check_empty(folder, staging, error) ||
        !remove_tree(folder, DATABASE_FILE, error) ||
        !remove_tree(folder, DATABASE_FILE "-lock", error))
        return false;
    if (chmod(folder, 0700) != 0 && errno != EPERM)
        return fail_errno(error, "%s", folder);
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        const bool wanted = !is_left_out(name) || g_str_equal(name, CHECKPOINT_FILE) ||
                            g_str_equal(name, SOURCE_FILE);
        if (wanted && !move_entry(staging, folder, name, error))
            return false;
    }
    return folder_sync(folder, error) && move_entry(staging, folder, DATABASE_FILE, error) &&
           folder_sync(folder, error);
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

/* Step 1. Under the folder's lock, so that it cannot cross with the creation of a log. */
static struct file_lock *claim_folder(const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0700) != 0) {
        error_set_from_errno(error, "cannot create %s", folder);
        return NULL;
    }
    g_autoptr(FileLock) lock = folder_lock(folder, error);
    if (!lock || (!folder_has(folder, UNFINISHED_FILE) && !check_empty(folder, NULL, error)))
        return NULL;
    g_autofree char *path = g_build_filename(folder, UNFINISHED_FILE, NULL);
    g_autoptr(FileLock) claim =
        file_lock_take(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, error);
    if (!claim)
        g_prefix_error(error, "cannot begin a copy there, or another is under way: ");
    return claim && folder_sync(folder, error) ? g_steal_pointer(&claim) : NULL;
}

/* Steps 2 and 3. */
static bool fill_folder(struct store *store, const char *folder, restore_step *step, void *context,
                        struct verification *result, GError **error)
{
    g_autofree char *staging = g_build_filename(folder, STAGING, NULL);
    const bool filled =
        remove_tree(folder, STAGING, error) &&
        (mkdir(staging, 0700) == 0 || fail_errno(error, "cannot create %s", staging)) &&
        check_outside(staging, store->folder, error) && copy_log(store, staging, error) &&
        verify_and_write_checkpoint(staging, store->folder, result, error) &&
        step(staging, context, error) && move_up(staging, folder, error);
    return remove_tree(folder, STAGING, filled ? error : NULL) && filled;
}

/* A running writer has its key in memory, so nothing else may show that the file is damaged. */
static bool check_signing_key(const char *copy, const char *source, GError **error)
{
    if (!folder_has(copy, SIGNING_KEY_FILE))
        return true;
    g_autoptr(Store) store = store_open(copy, STORE_READ, error);
    g_autoptr(Snapshot) log = store ? snapshot_new(store, error) : NULL;
    if (!log)
        return false;
    g_autoptr(Signer) signer =
        signer_load(copy, snapshot_origin(log), snapshot_verifier_key(log), NULL);
    return signer ||
           fail(error, ERROR_DAMAGED,
                "%s/" SIGNING_KEY_FILE " is not this log's signing key; put the right one "
                "there, or move it away to back up the log without it",
                source);
}

static bool finish_backup(const char *copy, void *source, GError **error)
{
    return check_signing_key(copy, source, error) && backup_source_write(copy, source, error);
}

static bool back_up_beside(struct store *store, const char *folder, struct verification *result,
                           GError **error)
{
    g_autofree char *partial = g_strconcat(folder, "." STAGING, NULL);
    struct stat leftover;
    if (lstat(partial, &leftover) == 0 &&
        (!S_ISDIR(leftover.st_mode) || leftover.st_uid != geteuid()))
        return fail(error, ERROR_FAILED, "%s is in the way", partial);
    g_autoptr(FileLock) claim = claim_folder(partial, error);
    if (!claim)
        return false;
    if (fill_folder(store, partial, finish_backup, store->folder, result, error) &&
        (rename(partial, folder) == 0 || fail_errno(error, "cannot create %s", folder)))
        return folder_sync(folder, error) && remove_tree(folder, UNFINISHED_FILE, error);
    remove_tree(partial, NULL, NULL);
    return false;
}

/* A copy that was refused leaves nothing. After any other failure the folder stays claimed. */
static bool copy_into(struct store *store, const char *folder, restore_step *step, void *context,
                      struct verification *result, GError **error)
{
    const bool existed = access(folder, F_OK) == 0;
    const bool was_claimed = folder_has(folder, UNFINISHED_FILE);
    g_autoptr(FileLock) claim = claim_folder(folder, error);
    if (!claim)
        return false;
    g_autoptr(GError) cause = NULL;
    if (fill_folder(store, folder, step, context, result, &cause))
        return remove_tree(folder, UNFINISHED_FILE, error);
    if (!was_claimed && cause->domain == AALOG_ERROR && cause->code != ERROR_FAILED &&
        remove_tree(folder, UNFINISHED_FILE, NULL) && !existed)
        rmdir(folder);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool store_backup(struct store *store, const char *destination, struct verification *result,
                  GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(destination, NULL);
    return access(folder, F_OK) == 0
               ? copy_into(store, folder, finish_backup, store->folder, result, error)
               : back_up_beside(store, folder, result, error);
}

bool store_restore(struct store *backup, const char *destination, restore_step *step, void *context,
                   struct verification *result, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(destination, NULL);
    if (folder_is_in_use(folder))
        return fail(error, ERROR_FAILED,
                    "a running aalog still uses the log that is or was in %s; first stop serve, "
                    "forward and whatever else writes there",
                    folder);
    return copy_into(backup, folder, step, context, result, error);
}
