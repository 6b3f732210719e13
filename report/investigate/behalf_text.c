#include "report/gap_report.h"
#include "report/investigate/behalf_report.h"
#include "report/similar_report.h"
#include "report/text_table.h"

static void print_behalf_table(struct output *out, const struct behalf_table *table)
{
    print_blank_line(out);
    if (table->title)
        print_line(out, STYLE_HEADING, "%s", table->title);
    g_autoptr(TextTable) text = text_table_new(out, table->headings);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct behalf_table_row *row =
            &g_array_index(table->rows, struct behalf_table_row, i);
        text_table_add(text, row->style, (const char *const *)row->cells);
    }
    text_table_print(text);
    if (table->note)
        print_line(out, STYLE_QUIET, "%s", table->note);
}

void behalf_print(struct output *out, const struct behalf_answer *answer)
{
    g_autofree char *title = behalf_title(answer);
    g_autofree char *counts = behalf_counts(answer);
    print_line(out, STYLE_HEADING, "%s: %s", title, counts);
    for (size_t number = 0; number < BEHALF_TABLE_COUNT; number++) {
        g_auto(BehalfTable) table = behalf_table(answer, number);
        if (table.rows->len > 0)
            print_behalf_table(out, &table);
    }
    similar_print(out, answer->similar, answer->principal);
    g_auto(GStrv) caveats = behalf_caveats(answer);
    if (!caveats[0] && answer->gaps.list->len == 0)
        return;
    print_section(out, "What the log cannot say");
    for (char **line = caveats; *line; line++)
        print_line(out, STYLE_PLAIN, "  %s", *line);
    gaps_print(out, answer->gaps.list);
}
