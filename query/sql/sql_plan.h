/* Which of a statement's conditions the store can use. SQLite still checks every one, so a plan is
 * right as long as it loses no row. */
#pragma once

#include "query/sql/sql_table.h"

#include <sqlite3.h>

enum {
    SQL_CONSTRAINTS_MAX = 16
};

struct sql_plan {
    field_set columns; /* that the statement uses */
    struct sql_constraint {
        int column;
        unsigned char op;
        bool constant; /* the same in every scan, unlike a value of a join or of IN */
    } constraints[SQL_CONSTRAINTS_MAX];
    int constraint_count;
};

/* Answers xBestIndex. SQLite then passes a value for each constraint. */
struct sql_plan sql_plan_choose(const struct sql_table *table, sqlite3_index_info *info);

/* Copies the strings to the arena. False if no row can match. */
bool sql_plan_request(const struct sql_plan *plan, const struct sql_table *table,
                      sqlite3_value **values, bool only_constants, struct arena *arena,
                      struct sql_request *request);

/* A row's key is its cells in the columns that must equal a varying value. This sets `key` to that
 * of the rows that can match, and is false if there is no such key. */
bool sql_plan_wanted_key(const struct sql_plan *plan, const struct sql_table *table,
                         sqlite3_value **values, GString *key);
void sql_plan_row_key(const struct sql_plan *plan, const char *row, GString *key);
