#include "report/investigate/sql_report.h"

#include "base/hash_table.h"
#include "report/csv.h"
#include "report/escape.h"
#include "report/text_table.h"

#include <math.h>

enum {
    PAGE_BYTES = 1 << 20
};

/* A name that is taken gains a number, as in task:2, so that no JSON key hides another. */
static char **column_names(sqlite3_stmt *statement)
{
    const int count = sqlite3_column_count(statement);
    char **names = g_new0(char *, (size_t)count + 1);
    g_autoptr(GHashTable) taken = string_map_new(NULL, NULL);
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_utf8_make_valid(sqlite3_column_name(statement, i), -1);
        names[i] = g_strdup(name);
        for (int repeat = 2; g_hash_table_contains(taken, names[i]); repeat++) {
            g_free(names[i]);
            names[i] = g_strdup_printf("%s:%d", name, repeat);
        }
        g_hash_table_add(taken, names[i]);
    }
    return names;
}

/* NULL for NULL, and hex digits for a blob. The caller frees it. */
static char *cell_text(sqlite3_stmt *statement, int column)
{
    if (sqlite3_column_type(statement, column) != SQLITE_BLOB) {
        const char *text = (const char *)sqlite3_column_text(statement, column);
        return text ? g_utf8_make_valid(text, sqlite3_column_bytes(statement, column)) : NULL;
    }
    const unsigned char *bytes = sqlite3_column_blob(statement, column);
    GString *digits = g_string_new(NULL);
    for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
        g_string_append_printf(digits, "%02x", bytes[i]);
    return g_string_free(digits, false);
}

static json_t *cell_json(sqlite3_stmt *statement, int column)
{
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(statement, column)))
        return json_real(sqlite3_column_double(statement, column));
    g_autofree char *text = cell_text(statement, column);
    return text ? json_string(text) : json_null();
}

struct printer {
    struct output *out;
    sqlite3_stmt *statement;
    char *const *names;
    struct text_table *table; /* made at the first row, whose numbers are aligned right */
    size_t page_bytes;
};

static void print_as_json(struct printer *printer)
{
    g_autoptr(json_t) row = json_object();
    for (int i = 0; printer->names[i]; i++)
        json_object_set_new(row, printer->names[i], cell_json(printer->statement, i));
    print_json(printer->out, row);
}

static void print_as_csv(struct printer *printer)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; printer->names[i]; i++)
        g_ptr_array_add(cells, cell_text(printer->statement, i));
    csv_print_row(printer->out, (const char *const *)cells->pdata, cells->len);
}

static struct text_table *table_for(const struct printer *printer)
{
    g_auto(GStrv) headings = g_new0(char *, (size_t)sqlite3_column_count(printer->statement) + 1);
    for (int i = 0; printer->names[i]; i++) {
        const int type = sqlite3_column_type(printer->statement, i);
        g_autofree char *name = escape_for_people(printer->names[i]);
        headings[i] =
            g_strconcat(type == SQLITE_INTEGER || type == SQLITE_FLOAT ? ">" : "", name, NULL);
    }
    return text_table_new(printer->out, (const char *const *)headings);
}

static void print_for_people(struct printer *printer)
{
    if (!printer->table)
        printer->table = table_for(printer);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; printer->names[i]; i++) {
        char *text = cell_text(printer->statement, i);
        /* A table leaves out empty columns, which suits SELECT * but would hide a lone NULL. */
        g_ptr_array_add(cells, text || printer->names[1] ? text : g_strdup("-"));
        printer->page_bytes += text ? strlen(text) : 0;
    }
    text_table_add(printer->table, STYLE_PLAIN, (const char *const *)cells->pdata);
    if (text_table_rows(printer->table) == PAGE_ROWS || printer->page_bytes > PAGE_BYTES) {
        text_table_print(printer->table);
        printer->page_bytes = 0;
    }
}

bool sql_print(struct output *out, struct sql *sql, enum layout layout, bool *any_row,
               GError **error)
{
    g_auto(GStrv) names = column_names(sql_statement(sql));
    struct printer printer = { .out = out, .statement = sql_statement(sql), .names = names };
    void (*print)(struct printer *) = layout == LAYOUT_JSON ? print_as_json : print_for_people;
    if (layout == LAYOUT_CSV) {
        print = print_as_csv;
        csv_print_row(out, (const char *const *)names, g_strv_length(names));
    }
    bool has_row = false;
    bool fine = sql_step(sql, &has_row, error);
    *any_row = has_row;
    while (fine && has_row && !output_failed(out)) {
        print(&printer);
        fine = sql_step(sql, &has_row, error);
    }
    g_autoptr(TextTable) table = printer.table;
    if (table)
        text_table_print(table);
    return fine;
}
