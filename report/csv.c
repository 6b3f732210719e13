#include "report/csv.h"

#include "report/escape.h"
#include "report/output.h"

#include <string.h>

static bool is_negative_number(const char *text)
{
    return text[0] == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
}

/* Spreadsheets may trim spaces first, and some take the full-width signs too. */
static bool starts_formula(const char *text)
{
    while (g_unichar_isspace(g_utf8_get_char(text)) || *text == '"')
        text = g_utf8_next_char(text);
    return *text && g_utf8_strchr("=+-@\uff1d\uff0b\uff0d\uff20", -1, g_utf8_get_char(text));
}

static void append_cell(GString *line, const char *cell)
{
    g_autofree char *text = escape_for_people(cell);
    const bool formula = starts_formula(text) && !is_negative_number(text);
    const bool quoted = formula || strpbrk(text, ",;\"");
    g_string_append(line, formula ? "\"'" : quoted ? "\"" : "");
    for (const char *at = text; *at; at++) {
        g_string_append_c(line, *at);
        if (*at == '"')
            g_string_append_c(line, '"');
        /* Where the locale's separator is a semicolon, a cell starts here despite the quotes. */
        else if (*at == ';' && starts_formula(at + 1))
            g_string_append_c(line, '\'');
    }
    g_string_append(line, quoted ? "\"" : "");
}

void csv_print_row(struct output *out, const char *const *cells, size_t count)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_string_append(line, i > 0 ? "," : "");
        append_cell(line, cells[i] ? cells[i] : "");
    }
    /* Readers skip a blank line. */
    g_string_append(line, line->len > 0 ? "\r\n" : "\"\"\r\n");
    print_bytes(out, line->str, line->len);
}
