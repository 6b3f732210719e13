#include "report/review/overview_report.h"

#include "base/phrase.h"
#include "report/csv.h"
#include "report/review/review_words.h"
#include "report/text_table.h"

static struct phrase day_at(const json_t *row, const char *key)
{
    struct phrase day;
    g_snprintf(day.text, sizeof day.text, "%.10s",
               *text_at(row, key) ? text_at(row, key) : "never");
    return day;
}

void overview_print(struct output *out, const json_t *rows)
{
    g_autoptr(TextTable) table = TEXT_TABLE(out, "TEMPLATE", "OWNER", ">RUNS", "LAST RUN",
                                            ">PROPOSALS", ">SUSPECT", "LAST REVIEWED", "TO DO");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        TEXT_TABLE_ADD(table, count_at(row, "suspect_runs") > 0 ? STYLE_DENIED : STYLE_PLAIN,
                       text_at(row, "template"), text_at(row, "owner"),
                       format_count(count_at(row, "runs")).text, day_at(row, "last_run").text,
                       format_count(count_at(row, "proposals")).text,
                       format_count_if_any(count_at(row, "suspect_runs")).text,
                       day_at(row, "last_reviewed").text, text_at(row, "to_do"));
    }
    text_table_print(table);
}

static char *cell_of(const json_t *value)
{
    if (json_is_string(value) || json_is_null(value))
        return g_strdup(json_string_value(value));
    return json_dumps(value, JSON_ENCODE_ANY);
}

void overview_print_csv(struct output *out, const json_t *rows)
{
    static const char *const keys[] = { "template", "owner",        "registered",
                                        "last_run", "proposals",    "last_reviewed",
                                        "runs",     "alternatives", "suspect_runs",
                                        "to_do" };
    csv_print_row(out, keys, G_N_ELEMENTS(keys));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            g_ptr_array_add(cells, cell_of(json_object_get(json_array_get(rows, i), keys[k])));
        csv_print_row(out, (const char *const *)cells->pdata, cells->len);
    }
}
