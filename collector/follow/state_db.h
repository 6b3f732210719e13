/* The state database: what a follower or a shipper remembers between runs. It is a private SQLite
 * file, so that a read position and the events read up to it reach the disk atomically.
 *
 * Failure is sticky: later statements do nothing and return no rows, and state_commit() reports the
 * error. A state database belongs to one thread. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <sqlite3.h>

typedef struct state_db StateDb;

/* Opens FOLDER/NAME.db, creating both, and fails at once if another process has it open. */
MUST_CHECK struct state_db *state_open(const char *folder, const char *name, GError **error);

/* As state_open(), but waits for the other process. For a file that nobody keeps open for long. */
MUST_CHECK struct state_db *state_open_waiting(const char *folder, const char *name,
                                               GError **error);

/* Opens the first of FOLDER/NAME-1.db, NAME-2.db and so on that no other process has open. */
MUST_CHECK struct state_db *state_open_unused(const char *folder, const char *name, GError **error);

/* Opens a database that exists. If another process has it open, waits for its state_lend(). */
MUST_CHECK struct state_db *state_borrow(const char *folder, const char *name, int wait_seconds,
                                         GError **error);

/* If a borrower is waiting, commits, waits until it is done, and returns true: the tables may then
 * have changed. No rows may be open. */
bool state_lend(struct state_db *state);

/* Discards whatever was not committed. */
void state_close(struct state_db *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StateDb, state_close)

/* Makes every change since the last commit durable. */
MUST_CHECK bool state_commit(struct state_db *state, GError **error);

typedef sqlite3_stmt Rows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, sqlite3_finalize)

/* `types` has a letter for each parameter: i for an int64_t or uint64_t, t for a string or NULL,
 * and b for struct bytes. They are borrowed until the rows are freed. */
Rows *state_query(struct state_db *state, const char *sql, const char *types, ...);
bool state_next(struct state_db *state, Rows *rows);

/* Runs a statement to its end, and returns the first column of its last row, or 0. */
int64_t state_run(struct state_db *state, const char *sql, const char *types, ...);

/* Adds those of the columns, which are separated by spaces, that an older table lacks. */
void state_add_columns(struct state_db *state, const char *table, const char *columns);

/* These last until the next row. */
struct bytes rows_bytes(Rows *rows, int column);
const char *rows_text(Rows *rows, int column);

uint64_t rows_unsigned(Rows *rows, int column);
