#include "report/text_table.h"

#include "base/bytes.h"
#include "report/escape.h"

#include <string.h>

enum {
    COLUMN_GAP = 2,
    WAITING_BYTES_MAX = 32 << 20,
};

struct text_table {
    struct output *out;
    char **headings;
    size_t columns;
    GPtrArray *cells; /* escaped, row after row */
    GArray *styles;   /* an enum style for each row */
    size_t bytes;     /* of the cells */
};

struct text_table *text_table_new(struct output *out, const char *const *headings)
{
    struct text_table *table = g_new(struct text_table, 1);
    *table = (struct text_table){
        .out = out,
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
    if (table->bytes > WAITING_BYTES_MAX)
        text_table_print(table);
    for (size_t column = 0; column < table->columns; column++) {
        char *cell = escape_for_people(cells[column] ? cells[column] : "");
        table->bytes += strlen(cell);
        g_ptr_array_add(table->cells, cell);
    }
    g_array_append_val(table->styles, style);
}

struct output *text_table_output(const struct text_table *table)
{
    return table->out;
}

size_t text_table_rows(const struct text_table *table)
{
    return table->styles->len;
}

static const char *cell_at(const struct text_table *table, size_t row, size_t column)
{
    return table->cells->pdata[row * table->columns + column];
}

/* The columns of a terminal that a character takes, as wcwidth() would say in a UTF-8 locale. */
static size_t character_width(gunichar character)
{
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

static size_t display_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += (unsigned char)*text < 0x80 ? 1 : character_width(g_utf8_get_char(text));
    return width;
}

struct table_column {
    char *heading; /* escaped */
    size_t width;
    bool aligned_right, has_content;
};

static struct table_column measure_column(const struct text_table *table, size_t number)
{
    const char *heading = table->headings[number];
    struct table_column column = { .aligned_right = *heading == '>' };
    column.heading = escape_for_people(heading + column.aligned_right);
    column.width = display_width(column.heading);
    for (size_t row = 0; row < text_table_rows(table); row++) {
        const char *cell = cell_at(table, row, number);
        const size_t width = display_width(cell);
        column.width = MAX(column.width, width);
        column.has_content |= *cell != '\0';
    }
    return column;
}

static void append_spaces(GString *line, size_t count)
{
    memset(put_space(line, count), ' ', count);
}

static void append_cell(GString *line, const struct table_column *column, const char *cell)
{
    if (!column->has_content)
        return;
    const size_t padding = column->width - display_width(cell);
    append_spaces(line, column->aligned_right ? padding : 0);
    g_string_append(line, cell);
    append_spaces(line, (column->aligned_right ? 0 : padding) + COLUMN_GAP);
}

static void print_and_reset(struct output *out, enum style style, GString *line)
{
    print_line(out, style, "%s", g_strchomp(line->str));
    g_string_truncate(line, 0);
}

void text_table_print(struct text_table *table)
{
    if (text_table_rows(table) == 0)
        return;
    g_autofree struct table_column *columns = g_new(struct table_column, table->columns);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < table->columns; i++) {
        columns[i] = measure_column(table, i);
        append_cell(line, &columns[i], columns[i].heading);
        g_clear_pointer(&columns[i].heading, g_free);
    }
    print_and_reset(table->out, STYLE_HEADING, line);
    for (size_t row = 0; row < text_table_rows(table); row++) {
        for (size_t i = 0; i < table->columns; i++)
            append_cell(line, &columns[i], cell_at(table, row, i));
        print_and_reset(table->out, g_array_index(table->styles, enum style, row), line);
    }
    g_ptr_array_set_size(table->cells, 0);
    g_array_set_size(table->styles, 0);
    table->bytes = 0;
}
