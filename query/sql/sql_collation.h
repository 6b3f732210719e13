/* The collation of SQL's `principal` columns, under which a mail address equals its other
 * spellings. */
#pragma once

#include <sqlite3.h>

#define SQL_PRINCIPAL_COLLATION "principal"

/* Returns SQLite's result code. */
int sql_collation_register(sqlite3 *db);
