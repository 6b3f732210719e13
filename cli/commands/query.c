#include "cli/describe.h"
#include "cli/gap_report.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "event/canonical.h"
#include "query/tally.h"

#include <inttypes.h>

struct listing {
    uint64_t limit, shown;
    GString *line;
    struct table *table;
};

static enum visit next_row(struct listing *listing)
{
    return ++listing->shown < listing->limit && !output_failed() ? VISIT_NEXT : VISIT_STOP;
}

static enum visit list_as_json(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct listing *listing = context;
    canonical_append(g_string_truncate(listing->line, 0), record);
    g_string_append_c(listing->line, '\n');
    print_bytes(listing->line->str, listing->line->len);
    return next_row(listing);
}

static enum visit list_as_row(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct listing *listing = context;
    g_auto(Description) words = describe_record(record);
    g_string_printf(listing->line, "%" PRIu64, event_index(record));
    TABLE_ADD(listing->table, words.style, listing->line->str, format_time(event_time(record)).text,
              event_text(record, FIELD_PRINCIPAL), event_text(record, FIELD_TASK),
              event_choice(record, FIELD_COMPONENT), words.what,
              event_text(record, FIELD_OPERATION), words.result, words.detail);
    if (table_rows(listing->table) == PAGE_ROWS)
        table_print(listing->table);
    return next_row(listing);
}

static bool list_records(const struct reading *reading, const struct args *args, uint64_t limit,
                         GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(Table) table = TABLE(">INDEX", "TIME", "PRINCIPAL", "TASK", "COMPONENT", "WHAT",
                                   "OPERATION", "RESULT", "DETAIL");
    struct listing listing = { .limit = limit, .line = line, .table = table };
    if (limit == 0)
        return true;
    if (!history_scan(reading->history, reading->filter, ALL_FIELDS,
                      args_has(args, "json") ? list_as_json : list_as_row, &listing, error))
        return false;
    table_print(table);
    if (listing.shown == 0 && !args_has(args, "json"))
        reading_report_nothing(reading, args, "no records match");
    return true;
}

static void print_groups_as_json(const struct tally *tally, size_t groups)
{
    size_t count = 0;
    const struct tally_column *columns = tally_columns(tally, &count);
    for (size_t group = 0; group < groups && !output_failed(); group++) {
        g_autoptr(json_t) row = json_object();
        for (size_t i = 0; i < count; i++) {
            struct value value;
            if (tally_value(tally, group, i, &value))
                json_object_set_new(row, columns[i].name,
                                    columns[i].attr ? json_string(value.text)
                                                    : value_to_json(columns[i].id, value));
        }
        json_object_set_new(row, "count", json_integer((json_int_t)tally_count(tally, group)));
        print_json(row);
    }
}

static void add_group(struct table *table, const struct tally *tally, size_t group)
{
    size_t count = 0;
    const struct tally_column *columns = tally_columns(tally, &count);
    g_auto(GStrv) cells = g_new0(char *, count + 2);
    enum style style = STYLE_PLAIN;
    cells[0] = g_strdup(format_count(tally_count(tally, group)).text);
    for (size_t i = 0; i < count; i++) {
        GString *cell = g_string_new(NULL);
        struct value value;
        const bool present = tally_value(tally, group, i, &value);
        if (!present || columns[i].attr)
            g_string_append(cell, present ? value.text : "-");
        else
            describe_value(cell, columns[i].id, value);
        if (present && columns[i].id == FIELD_DECISION && value.number == DECISION_DENY)
            style = STYLE_DENIED;
        cells[i + 1] = g_string_free(cell, false);
    }
    table_add(table, style, (const char *const *)cells);
}

static void print_groups(const struct tally *tally, size_t groups)
{
    size_t count = 0;
    const struct tally_column *columns = tally_columns(tally, &count);
    g_auto(GStrv) headings = g_new0(char *, count + 2);
    headings[0] = g_strdup(">COUNT");
    for (size_t i = 0; i < count; i++)
        headings[i + 1] = g_ascii_strup(columns[i].name, -1);
    g_autoptr(Table) table = table_new((const char *const *)headings);
    for (size_t group = 0; group < groups && !output_failed(); group++) {
        add_group(table, tally, group);
        if (table_rows(table) == PAGE_ROWS)
            table_print(table);
    }
    table_print(table);
}

static bool count_records(const struct reading *reading, const struct args *args, uint64_t limit,
                          GError **error)
{
    g_autoptr(Tally) tally = tally_new(args_text(args, "count-by"), error);
    if (!tally || !tally_scan(tally, reading->history, reading->filter, error))
        return false;
    const size_t groups = MIN(tally_groups(tally), limit);
    if (args_has(args, "json"))
        print_groups_as_json(tally, groups);
    else if (tally_groups(tally) == 0)
        reading_report_nothing(reading, args, "no records match");
    else
        print_groups(tally, groups);
    return true;
}

static void leave_out_log_kinds(struct filter *filter)
{
    uint64_t kinds = 0;
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        kinds |= (uint64_t)!kind_is_log(kind) << kind;
    filter_require(filter, FIELD_KIND, kinds);
}

static enum visit add_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct period *period = context;
    const struct period own = run_period(run);
    *period = (struct period){ MIN(period->since, own.since), MAX(period->until, own.until) };
    return VISIT_NEXT;
}

/* Where the filter names its tasks and the log knows them, only their time matters. */
static bool narrow_to_tasks(const struct reading *reading, GError **error)
{
    GHashTable *ids = filter_exact_texts(reading->filter, FIELD_TASK);
    if (!ids)
        return true;
    g_autoptr(Filter) tasks = filter_new();
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, ids);
    for (gpointer id = NULL; g_hash_table_iter_next(&entries, &id, NULL);)
        filter_add_exact(tasks, FIELD_TASK, id);
    struct period ran = { INT64_MAX, INT64_MIN };
    if (!history_runs(reading->history, tasks, GAP_RUN_FIELDS, add_run, &ran, error))
        return false;
    const struct period asked = filter_period(reading->filter);
    if (ran.since < ran.until)
        filter_set_period(reading->filter, (struct period){ MAX(asked.since, ran.since),
                                                            MIN(asked.until, ran.until) });
    return true;
}

/* On stderr, so that stdout holds only records. */
static bool warn_of_gaps(const struct reading *reading, GError **error)
{
    g_autoptr(Gaps) gaps = gaps_load(reading->source, error);
    if (!gaps)
        return false;
    g_autoptr(GPtrArray) any = gaps_matching(gaps, reading->filter, GAP_FILTER_FIELDS);
    if (any->len == 0)
        return true;
    if (!narrow_to_tasks(reading, error) || !output_flush(error))
        return false;
    g_autoptr(GPtrArray) touching = gaps_matching(gaps, reading->filter, GAP_FILTER_FIELDS);
    gaps_warn(touching);
    return true;
}

static enum status run_query(const struct args *args, GError **error)
{
    uint64_t limit = UINT64_MAX;
    g_auto(Reading) reading = { 0 };
    if (!args_number(args, "limit", &limit, error) || !reading_open(&reading, args, error))
        return failure();
    if (!(filter_fields(reading.filter) & FIELD_BIT(FIELD_KIND)))
        leave_out_log_kinds(reading.filter);
    const bool done = args_has(args, "count-by") ? count_records(&reading, args, limit, error)
                                                 : list_records(&reading, args, limit, error);
    return done && warn_of_gaps(&reading, error) ? STATUS_OK : failure();
}

static const struct flag query_flags[] = {
    { "count-by", "FIELD,...", "Count events by these fields, instead of listing them", false },
    { "limit", "N", "Print only the first N records, or the N largest counts", false },
    { 0 },
};

COMMAND(query) = {
    .name = "query",
    .group = GROUP_INVESTIGATE,
    .summary = "List or count the records that match",
    .examples = "aalog query --principal alice@example.com --changes --since yesterday\n"
                "aalog query --decision deny --count-by template,operation\n"
                "aalog query --resource 'postgres://ledger/*' --where attrs.region=eu --json\n",
    .details = "Records come in log order, with what they take from their task and credential.\n"
               "A repeated filter means either value. aalog's own log. records are left out\n"
               "unless --kind asks for them.\n",
    .flags = { query_flags, filter_flags, json_flags },
    .run = run_query,
};
