/* Gives SQLite the tables of sql_table.h, as virtual ones. */
#pragma once

#include "query/sql/sql_table.h"

#include <sqlite3.h>

struct sql_env {
    struct history *history;
    struct sql_table tables[SQL_TABLE_COUNT];
    bool can_spill; /* to temporary files */
    GError *error;  /* why the log could not be read */
};

/* An empty database in memory. The caller closes it, even after a failure. Returns SQLite's code.
 */
int sql_open_scratch(const struct sql_env *env, sqlite3 **db);

/* `env` must outlast the database. Returns SQLite's code. */
int sql_create_tables(sqlite3 *db, struct sql_env *env);
