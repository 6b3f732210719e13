/* libsmartcols lays the rows out, by the width that they take on a screen. They are then printed
 * like any other line, which gives them their style and notices a failed write. */
#include "report/text_table.h"

#include <libsmartcols.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

struct text_table {
    char **headings;
    size_t columns;
    GPtrArray *cells; /* escaped, row after row */
    GArray *styles;   /* an enum style for each row */
};

struct text_table *text_table_new(const char *const *headings)
{
    struct text_table *table = g_new(struct text_table, 1);
    *table = (struct text_table){
        .headings = g_strdupv((char **)headings),
        .columns = g_strv_length((char **)headings),
        .cells = g_ptr_array_new_with_free_func(g_free),
        .styles = g_array_new(FALSE, FALSE, sizeof(enum style)),
    };
    return table;
}

void text_table_free(struct text_table *table)
{
    if (!table)
        return;
    g_strfreev(table->headings);
    g_ptr_array_unref(table->cells);
    g_array_unref(table->styles);
    g_free(table);
}

void text_table_add(struct text_table *table, enum style style, const char *const *cells)
{
    for (size_t column = 0; column < table->columns; column++)
        g_ptr_array_add(table->cells, escape_for_people(cells[column] ? cells[column] : ""));
    g_array_append_val(table->styles, style);
}

size_t text_table_rows(const struct text_table *table)
{
    return table->styles->len;
}

static const char *cell_at(const struct text_table *table, size_t row, size_t column)
{
    return table->cells->pdata[row * table->columns + column];
}

static bool column_is_empty(const struct text_table *table, size_t column)
{
    for (size_t row = 0; row < text_table_rows(table); row++) {
        if (*cell_at(table, row, column))
            return false;
    }
    return true;
}

/* Used as it is here, libsmartcols fails only for want of memory, which ends the program. */
static void require(bool allocated)
{
    if (!allocated)
        g_error("out of memory for a table");
}

static void fill_layout(struct libscols_table *layout, const struct text_table *table)
{
    for (size_t column = 0; column < table->columns; column++) {
        const char *heading = table->headings[column];
        const bool right = *heading == '>';
        const int flags =
            (right ? SCOLS_FL_RIGHT : 0) | (column_is_empty(table, column) ? SCOLS_FL_HIDDEN : 0);
        g_autofree char *name = escape_for_people(right ? heading + 1 : heading);
        require(scols_table_new_column(layout, name, 0, flags));
    }
    for (size_t row = 0; row < text_table_rows(table); row++) {
        struct libscols_line *line = scols_table_new_line(layout, NULL);
        require(line);
        for (size_t column = 0; column < table->columns; column++)
            require(scols_line_set_data(line, column, cell_at(table, row, column)) == 0);
    }
}

/* The headings and the rows, a line each. The caller frees the text. */
static char *lay_out(const struct text_table *table)
{
    /* Records are UTF-8 whatever the user's locale is, and widths must be measured that way. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");

    struct libscols_table *layout = scols_new_table();
    require(layout);
    scols_table_set_termforce(layout, SCOLS_TERMFORCE_NEVER); /* never cut a cell to fit */
    scols_table_enable_noencoding(layout, true);
    scols_table_set_column_separator(layout, "  ");
    fill_layout(layout, table);

    char *text = NULL;
    require(scols_print_table_to_string(layout, &text) == 0);
    scols_unref_table(layout);
    return text;
}

void text_table_print(struct text_table *table)
{
    if (text_table_rows(table) == 0)
        return;
    g_autofree char *text = lay_out(table);
    char *rest = text;
    for (size_t line = 0; rest && line <= text_table_rows(table); line++) {
        const enum style style =
            line == 0 ? STYLE_HEADING : g_array_index(table->styles, enum style, line - 1);
        print_line(style, "%s", g_strchomp(strsep(&rest, "\n")));
    }
    g_ptr_array_set_size(table->cells, 0);
    g_array_set_size(table->styles, 0);
}
