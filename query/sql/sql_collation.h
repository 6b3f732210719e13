/* The collations of SQL's columns, under which a mail address or a time equals its other spellings.
 */
#pragma once

#include "event/field.h"

#include <sqlite3.h>

/* The name of the collation of a column that holds this field. */
const char *sql_collation_of(enum field_id id);

/* The text that a time column is compared with: a whole time as the log writes it, and anything
 * else, such as 2026-03, much as it is. The caller frees it. */
char *sql_time_spelling(const char *text, size_t size);

/* Returns SQLite's result code. */
int sql_collation_register(sqlite3 *db);
