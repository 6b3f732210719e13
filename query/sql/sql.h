/* One read-only SQL statement over a history. It sets SQLite's heap limit and temporary folder,
 * which are the whole process's, so there is one at a time. */
#pragma once

#include "query/history.h"

#include <sqlite3.h>

typedef struct sql Sql;

/* Borrows the history. Temporary files go to `folder`, or stay in memory if it cannot be written.
 * A statement that is wrong, or does more than read, is ERROR_USAGE. */
MUST_CHECK struct sql *sql_prepare(struct history *history, const char *folder, const char *text,
                                   GError **error);
void sql_free(struct sql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sql, sql_free)

/* For the sqlite3_column_ functions. */
sqlite3_stmt *sql_statement(const struct sql *sql);

/* Moves to the next row, if there is one. */
MUST_CHECK bool sql_step(struct sql *sql, bool *has_row, GError **error);
