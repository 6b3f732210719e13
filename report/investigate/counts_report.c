#include "report/investigate/counts_report.h"

#include "event/time_format.h"
#include "report/csv.h"
#include "report/text_table.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 40
};

static bool print_as_json(const struct counted_group *group, void *output)
{
    struct output *out = output;
    g_autoptr(json_t) row = json_object();
    for (size_t i = 0; i < group->facets->count; i++) {
        struct value value;
        if (counted_group_value(group, i, &value))
            facet_put_json(row, &group->facets->at[i], value);
    }
    json_object_set_new(row, "count", json_integer((json_int_t)group->count));
    print_json(out, row);
    return !output_failed(out);
}

static void print_csv_headings(struct output *out, const struct facets *facets)
{
    g_autofree const char **headings = g_new(const char *, facets->count + 1);
    memcpy(headings, facets->names, facets->count * sizeof *headings);
    headings[facets->count] = "count";
    csv_print_row(out, headings, facets->count + 1);
}

static bool print_as_csv(const struct counted_group *group, void *output)
{
    struct output *out = output;
    const size_t width = group->facets->count;
    g_auto(GStrv) cells = g_new0(char *, width + 2);
    for (size_t i = 0; i < width; i++) {
        struct value value;
        cells[i] = counted_group_value(group, i, &value)
                       ? facet_cell(out, &group->facets->at[i], value)
                       : g_strdup("");
    }
    cells[width] = g_strdup_printf("%" PRIu64, group->count);
    csv_print_row(out, (const char *const *)cells, width + 1);
    return !output_failed(out);
}

static char *cell_for_people(const struct output *out, const struct facet *facet,
                             struct value value)
{
    if (facet->width == 0)
        return facet_cell(out, facet, value);
    return g_strdup_printf(facet->width == G_TIME_SPAN_DAY ? "%.10s" : "%.16sZ",
                           format_time(value.number).text);
}

/* Rounded up, so that a single event shows. */
static char *bar(uint64_t count, uint64_t largest)
{
    GString *blocks = g_string_new(NULL);
    for (uint64_t i = 0; i * largest < count * BAR_WIDTH; i++)
        g_string_append(blocks, "\u2588");
    return g_string_free(blocks, false);
}

static void add_group(const struct output *out, struct text_table *table,
                      const struct counted_group *group, uint64_t largest)
{
    const struct facets *facets = group->facets;
    g_auto(GStrv) cells = g_new0(char *, facets->count + 3);
    enum style style = STYLE_PLAIN;
    cells[0] = g_strdup(format_count(group->count).text);
    for (size_t i = 0; i < facets->count; i++) {
        struct value value;
        const bool present = counted_group_value(group, i, &value);
        cells[i + 1] = present ? cell_for_people(out, &facets->at[i], value) : g_strdup("-");
        if (present && facets->at[i].id == FIELD_DECISION && value.number == DECISION_DENY)
            style = STYLE_DENIED;
    }
    cells[facets->count + 1] = facets->bucket ? bar(group->count, largest) : NULL;
    text_table_add(table, style, (const char *const *)cells);
}

/* One row for all the empty buckets before a group: a stray time may lie centuries away. */
static void add_empty_buckets(struct text_table *table, const struct facets *facets, int64_t step)
{
    const struct facet *bucket = facets->bucket;
    if (step <= bucket->width)
        return;
    g_autofree char *length = g_strdup_printf(
        "(%s)", format_plural((uint64_t)(step / bucket->width) - 1, bucket->name).text);
    g_autofree const char **cells = g_new0(const char *, facets->count + 2);
    cells[0] = "0";
    cells[1 + (bucket - facets->at)] = length;
    text_table_add(table, STYLE_QUIET, cells);
}

struct chart {
    struct text_table *table;
    uint64_t largest;
    bool begun;
    int64_t bucket; /* of the last row */
};

static bool note_largest(const struct counted_group *group, void *context)
{
    struct chart *chart = context;
    chart->largest = MAX(chart->largest, group->count);
    return true;
}

static bool add_rows(const struct counted_group *group, void *context)
{
    struct chart *chart = context;
    const struct output *out = text_table_output(chart->table);
    if (group->facets->bucket && chart->begun)
        add_empty_buckets(chart->table, group->facets, group->bucket - chart->bucket);
    chart->begun = true;
    chart->bucket = group->bucket;
    add_group(out, chart->table, group, chart->largest);
    if (text_table_rows(chart->table) >= PAGE_ROWS)
        text_table_print(chart->table);
    return !output_failed(out);
}

static bool print_as_table(struct output *out, struct group_counts *counts,
                           const struct facets *facets, uint64_t limit, GError **error)
{
    g_auto(GStrv) headings = g_new0(char *, facets->count + 3);
    headings[0] = g_strdup(">COUNT");
    for (size_t i = 0; i < facets->count; i++)
        headings[i + 1] = g_ascii_strup(facets->at[i].name, -1);
    headings[facets->count + 1] = g_strdup("");
    g_autoptr(TextTable) table = text_table_new(out, (const char *const *)headings);

    struct chart chart = { table, .largest = 1 };
    if ((facets->bucket && !group_counts_visit(counts, limit, note_largest, &chart, error)) ||
        !group_counts_visit(counts, limit, add_rows, &chart, error))
        return false;
    text_table_print(table);
    return true;
}

bool counts_print(struct output *out, struct group_counts *counts, const struct facets *facets,
                  enum layout layout, uint64_t limit, GError **error)
{
    if (layout == LAYOUT_JSON)
        return group_counts_visit(counts, limit, print_as_json, out, error);
    if (layout != LAYOUT_CSV)
        return print_as_table(out, counts, facets, limit, error);
    print_csv_headings(out, facets);
    return group_counts_visit(counts, limit, print_as_csv, out, error);
}
