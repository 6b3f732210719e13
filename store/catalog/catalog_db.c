#include "store/catalog/catalog_db.h"

#include "store/catalog/catalog_pages.h"
#include "store/catalog/sqlite_cipher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "catalog.sqlite"

/* Raise it with any change to the tables, the keys or what the rows hold. */
#define SCHEMA_VERSION 8

enum {
    BUSY_TIMEOUT_MS = 50,
    PAGE_BYTES = 64 * 1024,
};

enum statement {
    READ_MARK,
    WRITE_MARK,
    STATEMENT_COUNT,
};

static const char *const statement_texts[STATEMENT_COUNT] = {
    [READ_MARK] = "SELECT size, fingerprint FROM mark",
    [WRITE_MARK] = "UPDATE mark SET size = ?, fingerprint = ?",
};

/* The overlay is a temporary table, which SQLite keeps in memory up to its cache size. */
static const char settings[] = "PRAGMA synchronous = NORMAL;"
                               "PRAGMA journal_size_limit = 0;"
                               "PRAGMA cache_size = -16384;"
                               "PRAGMA temp.cache_size = -32768;"
                               "CREATE TEMP TABLE overlay" PAGE_COLUMNS;

#define MARK_COLUMNS "(size, fingerprint)"

/* The table "shelved" holds the catalog's rows, in pages (catalog_pages.h). */
static const char schema[] = "PRAGMA page_size = 8192;"
                             "PRAGMA journal_mode = WAL;"
                             "BEGIN IMMEDIATE;"
                             "CREATE TABLE IF NOT EXISTS shelved" PAGE_COLUMNS ";"
                             "CREATE TABLE IF NOT EXISTS mark" MARK_COLUMNS ";"
                             "INSERT INTO mark SELECT 0, 0 WHERE NOT EXISTS (SELECT * FROM mark);"
                             "PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION) "; COMMIT";

/* A view, another index or planner statistics could show one thing to `verify` and another to a
 * query, so the file may define nothing else. */
static const char has_only_our_schema[] =
    "SELECT count(*) = 3 AND total(sql IN ('CREATE TABLE shelved" PAGE_COLUMNS "', "
    "'CREATE TABLE mark" MARK_COLUMNS "')) = 2 AND total(sql IS NULL) = 1 FROM main.sqlite_schema";

struct catalog_db {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    struct catalog_pages *file, *overlay;
    struct sorter *added; /* buffered rows that are in neither yet, or NULL */
    enum catalog_db_mode mode;
    bool has_overlay;
};

/* Resets a statement at the end of a scope. */
typedef sqlite3_stmt RunningStatement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunningStatement, sqlite3_reset)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

G_DEFINE_QUARK(aalog_catalog_db_error, catalog_db_error)

static bool succeeded(int result, GError **error)
{
    enum catalog_db_error code = CATALOG_DB_UNUSABLE;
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
        code = CATALOG_DB_UNAVAILABLE;
        break;
    default:
        break;
    }
    g_set_error(error, CATALOG_DB_ERROR, (int)code, "the catalog: %s", sqlite3_errstr(result));
    return false;
}

static bool execute(struct catalog_db *db, const char *sql, GError **error)
{
    return succeeded(sqlite3_exec(db->database, sql, NULL, NULL, NULL), error);
}

/* Steps to a row that every sound file has. */
static bool step_to_row(sqlite3_stmt *statement, GError **error)
{
    const int result = sqlite3_step(statement);
    return succeeded(result == SQLITE_DONE ? SQLITE_CORRUPT : result, error);
}

static bool read_number(struct catalog_db *db, const char *sql, int *number, GError **error)
{
    g_autoptr(sqlite3_stmt) query = NULL;
    const int result = sqlite3_prepare_v2(db->database, sql, -1, &query, NULL);
    if (!succeeded(result, error) || !step_to_row(query, error))
        return false;
    *number = sqlite3_column_int(query, 0);
    return true;
}

/* For a query whose one value must be true. */
static bool require(struct catalog_db *db, const char *sql, GError **error)
{
    int holds = 0;
    return read_number(db, sql, &holds, error) && (holds || succeeded(SQLITE_CORRUPT, error));
}

bool catalog_db_check_structure(struct catalog_db *db, GError **error)
{
    return require(db, "SELECT integrity_check = 'ok' FROM pragma_integrity_check(1)", error);
}

static bool prepare(struct catalog_db *db, GError **error)
{
    /* With the WAL's files left in place, a reader that cannot create them can still read. */
    int persist = 1;
    sqlite3_file_control(db->database, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    sqlite3_busy_timeout(db->database, BUSY_TIMEOUT_MS);

    int version = 0;
    if (!read_number(db, "PRAGMA user_version", &version, error))
        return false;
    if (version != 0 && version != SCHEMA_VERSION)
        return succeeded(SQLITE_MISMATCH, error);
    if (!execute(db, settings, error) || (version == 0 && !execute(db, schema, error)) ||
        !require(db, has_only_our_schema, error))
        return false;
    db->file = catalog_pages_new(db->database, "shelved");
    db->overlay = catalog_pages_new(db->database, "overlay");
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        if (!succeeded(
                sqlite3_prepare_v2(db->database, statement_texts[i], -1, &db->statements[i], NULL),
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

struct catalog_db *catalog_db_open(const char *folder, GError **error)
{
    g_autofree char *path = NULL;
    if (folder) {
        /* Never a bare relative path: SQLite reads one that starts with "file:" as a URI. */
        path = g_build_filename(g_path_is_absolute(folder) ? "/" : ".", folder, FILE_NAME, NULL);
        create_private(folder, path);
    }
    g_autoptr(CatalogDb) db = g_new0(struct catalog_db, 1);
    const int result =
        sqlite3_open_v2(path ? path : ":memory:", &db->database,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, sqlite_cipher_vfs());
    return succeeded(result, error) && prepare(db, error) ? g_steal_pointer(&db) : NULL;
}

void catalog_db_close(struct catalog_db *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(db->statements[i]);
    catalog_pages_free(db->file);
    catalog_pages_free(db->overlay);
    sorter_free(db->added);
    sqlite3_close(db->database);
    g_free(db);
}

bool catalog_db_exists(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, FILE_NAME, NULL);
    return access(path, F_OK) == 0;
}

bool catalog_db_remove(const char *folder, GError **error)
{
    static const char *const names[] = { FILE_NAME "-wal", FILE_NAME "-shm", FILE_NAME };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (unlink(path) != 0 && errno != ENOENT)
            return fail_errno(error, "cannot remove %s", path);
    }
    return true;
}

bool catalog_db_begin(struct catalog_db *db, enum catalog_db_mode mode, struct coverage_mark *mark,
                      GError **error)
{
    if (!sqlite3_get_autocommit(db->database) && !execute(db, "ROLLBACK", error))
        return false;
    db->mode = mode;
    db->has_overlay = false;
    g_clear_pointer(&db->added, sorter_free);
    g_autoptr(RunningStatement) query = db->statements[READ_MARK];
    if (!execute(db, mode == CATALOG_DB_WRITE ? "BEGIN IMMEDIATE" : "BEGIN", error) ||
        !step_to_row(query, error))
        return false;
    mark->size = (uint64_t)sqlite3_column_int64(query, 0);
    mark->fingerprint = (uint64_t)sqlite3_column_int64(query, 1);
    return true;
}

void catalog_db_add(struct catalog_db *db, struct bytes key, struct bytes row)
{
    if (!db->added)
        db->added = sorter_new(SORTER_BYTES);
    sorter_add(db->added, (struct pair){ key, row });
}

/* Writes the buffered rows in key order, so that no page is written twice. */
static bool flush_added(struct catalog_db *db, GError **error)
{
    g_autoptr(Sorter) added = g_steal_pointer(&db->added);
    if (!added)
        return true;
    db->has_overlay = db->mode == CATALOG_DB_READ;
    struct catalog_pages *pages = db->has_overlay ? db->overlay : db->file;
    return succeeded(catalog_pages_merge(pages, added), error) && sorter_check(added, error);
}

bool catalog_db_commit(struct catalog_db *db, struct coverage_mark mark, GError **error)
{
    g_autoptr(RunningStatement) update = db->statements[WRITE_MARK];
    sqlite3_bind_int64(update, 1, (int64_t)mark.size);
    sqlite3_bind_int64(update, 2, (int64_t)mark.fingerprint);
    return flush_added(db, error) && succeeded(sqlite3_step(update), error) &&
           execute(db, "COMMIT", error);
}

/* A read position in one table: the file's or the overlay. */
struct iterator {
    struct catalog_pages *pages;
    int result;
    struct pair pair;
};

static bool has_failed(const struct iterator *iterator)
{
    return iterator->result != SQLITE_ROW && iterator->result != SQLITE_DONE;
}

/* The iterator to take the next result from: one that has failed, else the one with the smaller
 * key. */
static struct iterator *next_of(struct iterator *left, struct iterator *right)
{
    if (has_failed(left) || right->result == SQLITE_DONE)
        return left;
    if (has_failed(right) || left->result == SQLITE_DONE)
        return right;
    return key_compare(left->pair.key, right->pair.key) <= 0 ? left : right;
}

bool catalog_db_walk(struct catalog_db *db, struct bytes from, catalog_db_visitor *visit,
                     void *context, GError **error)
{
    if (!flush_added(db, error))
        return false;
    struct iterator file = { .pages = db->file };
    struct iterator overlay = { .pages = db->overlay, .result = SQLITE_DONE };
    file.result = catalog_pages_seek(file.pages, from, &file.pair);
    if (db->has_overlay)
        overlay.result = catalog_pages_seek(overlay.pages, from, &overlay.pair);
    struct iterator *next = next_of(&file, &overlay);
    for (; next->result == SQLITE_ROW && visit(next->pair, context);
         next = next_of(&file, &overlay))
        next->result = catalog_pages_next(next->pages, &next->pair);
    catalog_pages_end_read(file.pages);
    catalog_pages_end_read(overlay.pages);
    return succeeded(next->result, error);
}

struct paging {
    struct bytes prefix;
    GString *page;
};

static bool add_to_page(struct pair row, void *context)
{
    const struct paging *paging = context;
    const struct bytes start = { row.key.at, MIN(row.key.size, paging->prefix.size) };
    if (!bytes_equal(start, paging->prefix))
        return false;
    put_pair(paging->page, row);
    return paging->page->len < PAGE_BYTES;
}

bool catalog_db_read(struct catalog_db *db, struct bytes prefix, struct bytes from, GString *page,
                     bool *more, GError **error)
{
    struct paging paging = { prefix, page };
    if (!catalog_db_walk(db, from, add_to_page, &paging, error))
        return false;
    *more = page->len >= PAGE_BYTES;
    return true;
}
