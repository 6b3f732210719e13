/* The rows of an SQL statement. */
#pragma once

#include "query/sql/sql.h"
#include "report/investigate/listing.h"

/* Runs the statement, and prints each row as it comes. */
MUST_CHECK bool sql_print(struct output *out, struct sql *sql, enum layout layout, bool *any_row,
                          GError **error);
