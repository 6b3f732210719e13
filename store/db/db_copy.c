/* Copying and compacting a database. LMDB's own compacting copy is not used, because it copies
 * whole overflow pages, whose unused space can still hold a deleted value. */
#include "store/db/db_internal.h"

#include "store/db/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMMIT_BYTES = 16 << 20
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_cursor, mdb_cursor_close)

/* Copies one commit's worth of entries, from the cursor's position on. `*code` gets the result of
 * the cursor's last move. */
static bool copy_some(MDB_cursor *from, struct db *to, enum db_table table, int *code,
                      GError **error)
{
    g_autoptr(Txn) txn = db_begin(to, DB_WRITE, error);
    if (!txn)
        return false;
    MDB_val key;
    MDB_val value;
    *code = mdb_cursor_get(from, &key, &value, MDB_GET_CURRENT);
    for (size_t copied = 0; *code == MDB_SUCCESS && copied < COMMIT_BYTES;) {
        copied += value.mv_size;
        if (!db_check(to, mdb_put(txn->lmdb, to->handles[table], &key, &value, MDB_APPEND), error))
            return false;
        *code = mdb_cursor_get(from, &key, &value, MDB_NEXT);
    }
    return txn_commit(txn, error);
}

static bool copy_table(struct txn *txn, enum db_table table, struct db *to, GError **error)
{
    g_autoptr(MDB_cursor) from = NULL;
    MDB_val key;
    MDB_val value;
    if (!db_check(txn->db, mdb_cursor_open(txn->lmdb, txn->db->handles[table], &from), error))
        return false;
    int code = mdb_cursor_get(from, &key, &value, MDB_FIRST);
    while (code == MDB_SUCCESS)
        if (!copy_some(from, to, table, &code, error))
            return false;
    return code == MDB_NOTFOUND || db_check(txn->db, code, error);
}

static bool copy_file(struct txn *txn, const char *path, bool *no_room, GError **error)
{
    unlink(path);
    struct db *to = db_open(path, DB_CREATE, error);
    MDB_envinfo map;
    bool copied = to && db_check(txn->db, mdb_env_info(txn->db->env, &map), error) &&
                  db_check(to, mdb_env_set_mapsize(to->env, 2 * map.me_mapsize), error);
    for (enum db_table table = DB_HEAD; copied && (unsigned)table < LMDB_TABLES; table++)
        copied = copy_table(txn, table, to, error);
    *no_room = to ? to->no_room : db_disk_is_full(txn->db);
    db_close(to);
    g_autofree char *lock_path = g_strconcat(path, "-lock", NULL);
    unlink(lock_path);
    if (!copied)
        unlink(path);
    return copied;
}

bool txn_copy(struct txn *txn, const char *path, GError **error)
{
    bool no_room = false;
    return copy_file(txn, path, &no_room, error);
}

bool txn_used_bytes(struct txn *txn, uint64_t *bytes, GError **error)
{
    *bytes = 0;
    for (enum db_table table = DB_HEAD; (unsigned)table < LMDB_TABLES; table++) {
        MDB_stat use;
        if (!db_check(txn->db, mdb_stat(txn->lmdb, txn->db->handles[table], &use), error))
            return false;
        *bytes += (use.ms_branch_pages + use.ms_leaf_pages + use.ms_overflow_pages) * use.ms_psize;
    }
    return true;
}

static bool replace_with(const struct db *db, const char *temporary, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(db->path);
    g_autoptr(FileLock) lock = folder_lock(folder, error);
    if (!lock)
        return false;
    if (!file_take_owner(temporary, db->path, error))
        return false;
    struct stat old;
    if (stat(db->path, &old) != 0 || chmod(temporary, old.st_mode & 0777) != 0)
        return fail_errno(error, "%s", temporary);
    /* Delete the lock file first, since one LMDB lock table must never serve two database files. */
    if (unlink(db->lock_path) != 0 || rename(temporary, db->path) != 0)
        return fail_errno(error, "cannot replace %s", db->path);
    const int table = open(db->lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, old.st_mode & 0777);
    if (table >= 0) {
        (void)!file_take_owner(db->lock_path, db->path, NULL);
        close(table);
    }
    return folder_sync(folder, error);
}

static bool compact(struct txn *txn, bool *no_room, GError **error)
{
    g_autofree char *temporary = g_strconcat(txn->db->path, ".new", NULL);
    if (!copy_file(txn, temporary, no_room, error))
        return false;
    const bool replaced = replace_with(txn->db, temporary, error);
    if (!replaced)
        unlink(temporary);
    return replaced;
}

bool txn_compact(struct txn *txn, GError **error)
{
    bool no_room = false;
    return compact(txn, &no_room, error);
}

bool txn_compact_if_room(struct txn *txn, GError **error)
{
    bool no_room = false;
    if (compact(txn, &no_room, error))
        return true;
    if (no_room)
        g_clear_error(error);
    return no_room;
}
