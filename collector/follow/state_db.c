#include "collector/follow/state_db.h"

#include "store/db/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The exclusive lock is taken by the first transaction, and held until the file is closed. */
static const char setup[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL;"
                            "PRAGMA secure_delete = ON;" /* a spool keeps nothing that was sent */
                            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;"
                            "PRAGMA journal_size_limit = 0; BEGIN EXCLUSIVE; COMMIT; BEGIN";

struct state_db {
    sqlite3 *db;
    char *path;
    char *borrow_path; /* a lock file, which a borrower holds */
    struct file_lock *borrowed;
    GError *error;  /* the first */
    bool is_in_use; /* by another process */
};

static void check(struct state_db *state, int result)
{
    if (state->error || result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    state->is_in_use = result == SQLITE_BUSY;
    if (state->is_in_use)
        fail(&state->error, ERROR_FAILED, "%s is in use by another aalog", state->path);
    else
        fail(&state->error, ERROR_FAILED, "%s: %s", state->path, sqlite3_errstr(result));
}

/* SQLite would create the file world-readable. */
static bool create_private(const char *folder, const char *path, GError **error)
{
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_errno(error, "cannot create %s", folder);
    if (access(path, F_OK) == 0)
        return true;
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot create %s", path);
    close(fd);
    return folder_sync(folder, error);
}

static void open_file(struct state_db *state, int wait_seconds)
{
    check(state, sqlite3_open_v2(state->path, &state->db, SQLITE_OPEN_READWRITE, NULL));
    if (!state->error)
        check(state, sqlite3_busy_timeout(state->db, 1000 * wait_seconds));
    if (!state->error)
        check(state, sqlite3_exec(state->db, setup, NULL, NULL, NULL));
}

static struct state_db *state_new(const char *folder, const char *name)
{
    struct state_db *state = g_new0(struct state_db, 1);
    state->path = g_strdup_printf("%s/%s.db", folder, name);
    state->borrow_path = g_strconcat(state->path, "-borrow", NULL);
    return state;
}

static void open_after_borrower(struct state_db *state)
{
    g_autoptr(FileLock) returned = file_lock_take(state->borrow_path, O_RDONLY, NULL);
    open_file(state, 0);
}

/* A failure is left in the state. */
static struct state_db *try_open(const char *folder, const char *name)
{
    struct state_db *state = state_new(folder, name);
    if (create_private(folder, state->path, &state->error))
        open_after_borrower(state);
    return state;
}

struct state_db *state_open(const char *folder, const char *name, GError **error)
{
    g_autoptr(StateDb) state = try_open(folder, name);
    return state_commit(state, error) ? g_steal_pointer(&state) : NULL;
}

/* Tries afresh each time: two processes that wait inside SQLite can each hold a lock that the other
 * needs. */
struct state_db *state_open_waiting(const char *folder, const char *name, GError **error)
{
    const int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    for (;; g_usleep((gulong)g_random_int_range(1000, 20000))) {
        g_autoptr(StateDb) state = try_open(folder, name);
        if (!state->is_in_use || g_get_monotonic_time() > deadline)
            return state_commit(state, error) ? g_steal_pointer(&state) : NULL;
    }
}

struct state_db *state_open_unused(const char *folder, const char *name, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *numbered = g_strdup_printf("%s-%u", name, number);
        g_autoptr(StateDb) state = try_open(folder, numbered);
        if (!state->is_in_use)
            return state_commit(state, error) ? g_steal_pointer(&state) : NULL;
    }
}

struct state_db *state_borrow(const char *folder, const char *name, int wait_seconds,
                              GError **error)
{
    g_autoptr(StateDb) state = state_new(folder, name);
    state->borrowed = file_lock_take(state->borrow_path, O_RDWR | O_CREAT, error);
    if (!state->borrowed)
        return NULL;
    /* Under sudo, it must not leave a lock that the owner cannot open. */
    (void)!chmod(state->borrow_path, 0644);
    open_file(state, wait_seconds);
    return state_commit(state, error) ? g_steal_pointer(&state) : NULL;
}

bool state_lend(struct state_db *state)
{
    const int fd = open(state->borrow_path, O_RDONLY | O_CLOEXEC);
    const bool wanted = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;
    if (fd >= 0)
        close(fd);
    if (!wanted || !state_commit(state, NULL))
        return false;
    sqlite3_close(state->db);
    open_after_borrower(state);
    return true;
}

void state_close(struct state_db *state)
{
    if (!state)
        return;
    sqlite3_close(state->db);
    g_clear_error(&state->error);
    g_clear_pointer(&state->borrowed, file_lock_release);
    g_free(state->borrow_path);
    g_free(state->path);
    g_free(state);
}

bool state_commit(struct state_db *state, GError **error)
{
    if (!state->error)
        check(state, sqlite3_exec(state->db, "COMMIT; BEGIN", NULL, NULL, NULL));
    return !state->error || fail(error, ERROR_FAILED, "%s", state->error->message);
}

static int bind_next(Rows *rows, int position, char type, va_list *values)
{
    if (type == 'i')
        return sqlite3_bind_int64(rows, position, va_arg(*values, int64_t));
    if (type == 't')
        return sqlite3_bind_text(rows, position, va_arg(*values, const char *), -1, SQLITE_STATIC);
    const struct bytes bytes = va_arg(*values, struct bytes);
    return sqlite3_bind_blob64(rows, position, bytes.at, bytes.size, SQLITE_STATIC);
}

static Rows *prepare(struct state_db *state, const char *sql, const char *types, va_list *values)
{
    Rows *rows = NULL;
    if (!state->error)
        check(state, sqlite3_prepare_v2(state->db, sql, -1, &rows, NULL));
    for (int i = 0; types[i] && !state->error; i++)
        check(state, bind_next(rows, i + 1, types[i], values));
    return rows;
}

Rows *state_query(struct state_db *state, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    Rows *rows = prepare(state, sql, types, &values);
    va_end(values);
    return rows;
}

bool state_next(struct state_db *state, Rows *rows)
{
    if (state->error)
        return false;
    const int result = sqlite3_step(rows);
    check(state, result);
    return result == SQLITE_ROW;
}

int64_t state_run(struct state_db *state, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    g_autoptr(Rows) rows = prepare(state, sql, types, &values);
    va_end(values);
    int64_t number = 0;
    while (state_next(state, rows))
        number = sqlite3_column_int64(rows, 0);
    return number;
}

void state_add_columns(struct state_db *state, const char *table, const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *add = g_strdup_printf("ALTER TABLE %s ADD COLUMN %s", table, *name);
        if (!state_run(state, "SELECT 1 FROM pragma_table_info(?) WHERE name = ?", "tt", table,
                       *name))
            state_run(state, add, "");
    }
}

struct bytes rows_bytes(Rows *rows, int column)
{
    const uint8_t *at = sqlite3_column_blob(rows, column);
    return (struct bytes){ at, (size_t)sqlite3_column_bytes(rows, column) };
}

const char *rows_text(Rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows, column);
}

uint64_t rows_unsigned(Rows *rows, int column)
{
    return (uint64_t)sqlite3_column_int64(rows, column);
}
