#include "cli/counts.h"

#include "cli/csv.h"
#include "cli/describe.h"
#include "cli/table.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 40
};

struct counts {
    const struct tally *tally;
    const struct facets *facets;
    size_t groups;
};

static void print_as_json(const struct counts *counts)
{
    for (size_t group = 0; group < counts->groups && !output_failed(); group++) {
        g_autoptr(json_t) row = json_object();
        for (size_t i = 0; i < counts->facets->count; i++) {
            struct value value;
            if (tally_value(counts->tally, group, i, &value))
                facet_put_json(row, &counts->facets->at[i], value);
        }
        const uint64_t count = tally_count(counts->tally, group);
        json_object_set_new(row, "count", json_integer((json_int_t)count));
        print_json(row);
    }
}

static void print_as_csv(const struct counts *counts)
{
    const size_t width = counts->facets->count;
    g_autofree const char **headings = g_new(const char *, width + 1);
    memcpy(headings, counts->facets->names, width * sizeof *headings);
    headings[width] = "count";
    csv_print_row(headings, width + 1);
    for (size_t group = 0; group < counts->groups && !output_failed(); group++) {
        g_auto(GStrv) cells = g_new0(char *, width + 2);
        for (size_t i = 0; i < width; i++) {
            struct value value;
            cells[i] = tally_value(counts->tally, group, i, &value)
                           ? facet_cell(&counts->facets->at[i], value)
                           : g_strdup("");
        }
        cells[width] = g_strdup_printf("%" PRIu64, tally_count(counts->tally, group));
        csv_print_row((const char *const *)cells, width + 1);
    }
}

static char *cell_for_people(const struct facet *facet, struct value value)
{
    if (facet->span == 0)
        return facet_cell(facet, value);
    return g_strdup_printf(facet->span == G_TIME_SPAN_DAY ? "%.10s" : "%.16sZ",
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

static void add_group(struct table *table, const struct counts *counts, size_t group,
                      uint64_t largest)
{
    const struct facets *facets = counts->facets;
    const uint64_t count = tally_count(counts->tally, group);
    g_auto(GStrv) cells = g_new0(char *, facets->count + 3);
    enum style style = STYLE_PLAIN;
    cells[0] = g_strdup(format_count(count).text);
    for (size_t i = 0; i < facets->count; i++) {
        struct value value;
        const bool present = tally_value(counts->tally, group, i, &value);
        cells[i + 1] = present ? cell_for_people(&facets->at[i], value) : g_strdup("-");
        if (present && facets->at[i].id == FIELD_DECISION && value.number == DECISION_DENY)
            style = STYLE_DENIED;
    }
    cells[facets->count + 1] = facets->bucket ? bar(count, largest) : NULL;
    table_add(table, style, (const char *const *)cells);
}

/* One row for all the empty buckets before a group: a stray time may lie centuries away. */
static void add_lull(struct table *table, const struct counts *counts, size_t group)
{
    const struct facet *bucket = counts->facets->bucket;
    const int64_t step =
        tally_bucket(counts->tally, group) - tally_bucket(counts->tally, group - 1);
    if (step <= bucket->span)
        return;
    g_autofree char *length = g_strdup_printf(
        "(%s)", format_plural((uint64_t)(step / bucket->span) - 1, bucket->name).text);
    g_autofree const char **cells = g_new0(const char *, counts->facets->count + 2);
    cells[0] = "0";
    cells[1 + (bucket - counts->facets->at)] = length;
    table_add(table, STYLE_QUIET, cells);
}

static void print_as_table(const struct counts *counts)
{
    const struct facets *facets = counts->facets;
    g_auto(GStrv) headings = g_new0(char *, facets->count + 3);
    headings[0] = g_strdup(">COUNT");
    for (size_t i = 0; i < facets->count; i++)
        headings[i + 1] = g_ascii_strup(facets->at[i].name, -1);
    headings[facets->count + 1] = g_strdup("");
    g_autoptr(Table) table = table_new((const char *const *)headings);

    uint64_t largest = 1;
    for (size_t group = 0; group < counts->groups; group++)
        largest = MAX(largest, tally_count(counts->tally, group));
    for (size_t group = 0; group < counts->groups && !output_failed(); group++) {
        if (facets->bucket && group > 0)
            add_lull(table, counts, group);
        add_group(table, counts, group, largest);
        if (table_rows(table) >= PAGE_ROWS)
            table_print(table);
    }
    table_print(table);
}

void counts_print(const struct tally *tally, const struct facets *facets, enum layout layout,
                  uint64_t limit)
{
    const struct counts counts = { tally, facets, MIN(tally_groups(tally), limit) };
    if (layout == LAYOUT_JSON)
        print_as_json(&counts);
    else if (layout == LAYOUT_CSV)
        print_as_csv(&counts);
    else
        print_as_table(&counts);
}
