#include "store/shelves.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define FILE_NAME "catalog.sqlite"

/* Raise it with any change to the tables, the keys or what the rows hold. */
#define SCHEMA_VERSION 2
#define ROW_COLUMNS "(key BLOB PRIMARY KEY, row BLOB, checksum INTEGER) WITHOUT ROWID;"

enum {
    PATIENCE_MS = 50,
    PAGE_BYTES = 64 * 1024,
};

enum statement {
    READ_MARK,
    WRITE_MARK,
    ADD_TO_FILE,
    REPLACE_IN_FILE,
    ADD_TO_OVERLAY,
    READ_BEFORE,
    READ_FILE,
    READ_BOTH,
    STATEMENT_COUNT,
};

static const char *const statement_texts[STATEMENT_COUNT] = {
    [READ_MARK] = "SELECT size, fingerprint FROM mark",
    [WRITE_MARK] = "UPDATE mark SET size = ?, fingerprint = ?",
    [ADD_TO_FILE] = "INSERT INTO shelved VALUES (?, ?, ?)",
    [REPLACE_IN_FILE] = "REPLACE INTO shelved VALUES (?, ?, ?)",
    [ADD_TO_OVERLAY] = "INSERT INTO overlay VALUES (?, ?, ?)",
    [READ_BEFORE] = "SELECT * FROM shelved WHERE key < ?1 ORDER BY key DESC",
    [READ_FILE] = "SELECT * FROM shelved WHERE key >= ?1 ORDER BY key",
    [READ_BOTH] = ("SELECT * FROM shelved WHERE key >= ?1 UNION ALL "
                   "SELECT * FROM overlay WHERE key >= ?1 ORDER BY key"),
};

/* The overlay is a temporary table, which SQLite keeps in memory up to its cache size. */
static const char settings[] = "PRAGMA synchronous = NORMAL;"
                               "PRAGMA journal_size_limit = 0;"
                               "PRAGMA cache_size = -32768;"
                               "PRAGMA temp.cache_size = -98304;"
                               "CREATE TEMP TABLE overlay" ROW_COLUMNS;

static const char schema[] = "PRAGMA journal_mode = WAL;"
                             "BEGIN IMMEDIATE;"
                             "CREATE TABLE IF NOT EXISTS shelved" ROW_COLUMNS
                             "CREATE TABLE IF NOT EXISTS mark AS SELECT 0 size, 0 fingerprint;"
                             "PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION) "; COMMIT";

struct shelves {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    enum shelves_mode mode;
    bool has_overlay;
};

/* Resets a statement at the end of a scope. */
typedef sqlite3_stmt Running;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Running, sqlite3_reset)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

G_DEFINE_QUARK(aalog_shelves_error, shelves_error)

static bool succeeded(int result, GError **error)
{
    enum shelves_error code = SHELVES_WORTHLESS;
    switch (result) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return true;
    case SQLITE_BUSY:
    case SQLITE_CANTOPEN:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_PERM:
    case SQLITE_PROTOCOL:
    case SQLITE_READONLY:
        code = SHELVES_UNAVAILABLE;
        break;
    default:
        break;
    }
    g_set_error(error, SHELVES_ERROR, (int)code, "the catalog: %s", sqlite3_errstr(result));
    return false;
}

static bool execute(struct shelves *shelves, const char *sql, GError **error)
{
    return succeeded(sqlite3_exec(shelves->database, sql, NULL, NULL, NULL), error);
}

/* Steps to a row that every sound file has. */
static bool step_to_row(sqlite3_stmt *statement, GError **error)
{
    const int result = sqlite3_step(statement);
    return succeeded(result == SQLITE_DONE ? SQLITE_CORRUPT : result, error);
}

static bool read_version(struct shelves *shelves, int *version, GError **error)
{
    g_autoptr(sqlite3_stmt) query = NULL;
    const int result =
        sqlite3_prepare_v2(shelves->database, "PRAGMA user_version", -1, &query, NULL);
    if (!succeeded(result, error) || !step_to_row(query, error))
        return false;
    *version = sqlite3_column_int(query, 0);
    return true;
}

static bool prepare(struct shelves *shelves, GError **error)
{
    /* With the WAL's files left in place, a reader that cannot create them can still read. */
    int persist = 1;
    sqlite3_file_control(shelves->database, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    sqlite3_busy_timeout(shelves->database, PATIENCE_MS);

    int version = 0;
    if (!read_version(shelves, &version, error))
        return false;
    if (version != 0 && version != SCHEMA_VERSION)
        return succeeded(SQLITE_MISMATCH, error);
    if (!execute(shelves, settings, error) || (version == 0 && !execute(shelves, schema, error)))
        return false;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        if (!succeeded(sqlite3_prepare_v2(shelves->database, statement_texts[i], -1,
                                          &shelves->statements[i], NULL),
                       error))
            return false;
    return true;
}

/* SQLite would let everyone read the file, and gives its side files the same mode and owner. A
 * look at the log under sudo must not leave a catalog that the log's owner cannot open. */
static void create_private(const char *folder, const char *path)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    struct stat owner;
    if (geteuid() == 0 && stat(folder, &owner) == 0 && fchown(file, owner.st_uid, (gid_t)-1) != 0)
        unlink(path);
    close(file);
}

struct shelves *shelves_open(const char *folder, GError **error)
{
    g_autofree char *path = NULL;
    if (folder) {
        /* Never a bare relative path: SQLite reads one that starts with "file:" as a URI. */
        path = g_build_filename(g_path_is_absolute(folder) ? "/" : ".", folder, FILE_NAME, NULL);
        create_private(folder, path);
    }
    g_autoptr(Shelves) shelves = g_new0(struct shelves, 1);
    const int result = sqlite3_open_v2(path ? path : ":memory:", &shelves->database,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    return succeeded(result, error) && prepare(shelves, error) ? g_steal_pointer(&shelves) : NULL;
}

void shelves_close(struct shelves *shelves)
{
    if (!shelves)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(shelves->statements[i]);
    sqlite3_close(shelves->database);
    g_free(shelves);
}

bool shelves_exist(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, FILE_NAME, NULL);
    return access(path, F_OK) == 0;
}

bool shelves_remove(const char *folder, GError **error)
{
    static const char *const names[] = { FILE_NAME "-wal", FILE_NAME "-shm", FILE_NAME };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (unlink(path) != 0 && errno != ENOENT)
            return fail_errno(error, "cannot remove %s", path);
    }
    return true;
}

bool shelves_begin(struct shelves *shelves, enum shelves_mode mode, struct coverage_mark *mark,
                   GError **error)
{
    if (!sqlite3_get_autocommit(shelves->database) && !execute(shelves, "ROLLBACK", error))
        return false;
    shelves->mode = mode;
    shelves->has_overlay = false;
    g_autoptr(Running) query = shelves->statements[READ_MARK];
    if (!execute(shelves, mode == SHELVES_WRITE ? "BEGIN IMMEDIATE" : "BEGIN", error) ||
        !step_to_row(query, error))
        return false;
    mark->size = (uint64_t)sqlite3_column_int64(query, 0);
    mark->fingerprint = (uint64_t)sqlite3_column_int64(query, 1);
    return true;
}

static int64_t checksum(struct bytes key, struct bytes row)
{
    return (int64_t)XXH3_64bits_withSeed(row.at, row.size, XXH3_64bits(key.at, key.size));
}

static void bind_bytes(sqlite3_stmt *statement, int parameter, struct bytes bytes)
{
    sqlite3_bind_blob64(statement, parameter, bytes.at, bytes.size, SQLITE_STATIC);
}

static bool write_row(sqlite3_stmt *statement, struct bytes key, struct bytes row, GError **error)
{
    g_autoptr(Running) insert = statement;
    bind_bytes(insert, 1, key);
    bind_bytes(insert, 2, row);
    sqlite3_bind_int64(insert, 3, checksum(key, row));
    return succeeded(sqlite3_step(insert), error);
}

bool shelves_add(struct shelves *shelves, struct bytes key, struct bytes row, GError **error)
{
    shelves->has_overlay = shelves->mode == SHELVES_READ;
    return write_row(shelves->statements[shelves->has_overlay ? ADD_TO_OVERLAY : ADD_TO_FILE], key,
                     row, error);
}

bool shelves_replace(struct shelves *shelves, struct bytes key, struct bytes row, GError **error)
{
    return write_row(shelves->statements[REPLACE_IN_FILE], key, row, error);
}

bool shelves_commit(struct shelves *shelves, struct coverage_mark mark, GError **error)
{
    g_autoptr(Running) update = shelves->statements[WRITE_MARK];
    sqlite3_bind_int64(update, 1, (int64_t)mark.size);
    sqlite3_bind_int64(update, 2, (int64_t)mark.fingerprint);
    return succeeded(sqlite3_step(update), error) && execute(shelves, "COMMIT", error);
}

static struct bytes column_bytes(sqlite3_stmt *query, int column)
{
    const uint8_t *at = sqlite3_column_blob(query, column);
    return (struct bytes){ at, (size_t)sqlite3_column_bytes(query, column) };
}

/* As sqlite3_step(), with a row that fails its checksum as SQLITE_CORRUPT. */
static int step_checked(sqlite3_stmt *query, struct bytes *key, struct bytes *row)
{
    const int result = sqlite3_step(query);
    if (result != SQLITE_ROW)
        return result;
    if (sqlite3_column_type(query, 0) != SQLITE_BLOB)
        return SQLITE_CORRUPT;
    *key = column_bytes(query, 0);
    *row = column_bytes(query, 1);
    return checksum(*key, *row) == sqlite3_column_int64(query, 2) ? SQLITE_ROW : SQLITE_CORRUPT;
}

static bool starts_with(struct bytes key, struct bytes prefix)
{
    return key.size >= prefix.size && bytes_equal((struct bytes){ key.at, prefix.size }, prefix);
}

/* A damaged key can hide rows by misleading the search, which then ends beside it. So the rows on
 * either side of the range are checked too. */
bool shelves_read(struct shelves *shelves, struct bytes prefix, struct bytes from, GString *page,
                  bool *more, GError **error)
{
    struct bytes key = { 0 };
    struct bytes row = { 0 };
    g_autoptr(Running) before = shelves->statements[READ_BEFORE];
    bind_bytes(before, 1, from);
    if (!succeeded(step_checked(before, &key, &row), error))
        return false;

    g_autoptr(Running) query = shelves->statements[shelves->has_overlay ? READ_BOTH : READ_FILE];
    bind_bytes(query, 1, from);
    for (*more = false; !*more; *more = page->len >= PAGE_BYTES) {
        const int result = step_checked(query, &key, &row);
        if (result != SQLITE_ROW || !starts_with(key, prefix))
            return succeeded(result, error);
        put_blob(page, key.at, key.size);
        put_blob(page, row.at, row.size);
    }
    return true;
}
