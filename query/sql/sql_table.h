/* The tables that SQL sees: their columns, and how a history yields their rows. */
#pragma once

#include "query/history.h"

enum {
    SQL_COLUMNS_MAX = FIELD_COUNT,
    SQL_TABLE_COUNT = 3,
};

/* A column that is not `derived` holds what one of the row's records has in `field`. One that is
 * derived only shares that field's type. */
struct sql_column {
    const char *name;
    enum field_id field;
    bool derived;
};

/* What a scan is asked for. It may yield other rows too, since SQLite checks each again. */
struct sql_request {
    field_set columns;  /* bit n for column n */
    struct event equal; /* the values that fields must have; strings are borrowed */
    struct period period;
    int64_t first, last; /* indexes, both included */
};

/* Takes a row: a cell for its rowid, and one for each requested column. It is valid only during the
 * call. */
typedef enum visit sql_row_visitor(const GString *row, void *context, GError **error);

struct sql_scan {
    const struct sql_table *table;
    struct history *history;
    struct sql_request request;
    sql_row_visitor *visit;
    void *context;
};

struct sql_table {
    const char *name;
    struct sql_column columns[SQL_COLUMNS_MAX];
    int column_count;
    bool in_log_order;
    bool (*scan)(const struct sql_scan *scan, GError **error);
};

void sql_tables_describe(struct sql_table tables[SQL_TABLE_COUNT]);

/* A cell is one of these bytes, then an int64_t for an integer, or a string and its NUL. */
enum sql_cell {
    CELL_NULL = 'n',
    CELL_INTEGER = 'i',
    CELL_TEXT = 't',
};

void sql_cell_add_integer(GString *row, int64_t number);
void sql_cell_add_text(GString *row, const char *text);
int64_t sql_cell_integer(const char *cell);
size_t sql_cell_size(const char *cell);

/* Points `cells` at those of the requested columns, and returns where the row ends. */
const char *sql_row_split(const char *row, field_set columns, const char *cells[SQL_COLUMNS_MAX]);
