#include "report/investigate/coverage_report.h"

#include "event/time_format.h"
#include "event/timestamp.h"
#include "report/describe.h"
#include "report/gap_report.h"
#include "report/investigate/completeness_report.h"
#include "report/references.h"
#include "report/text_table.h"

#include <inttypes.h>

enum {
    UNENDED_SHOWN = 20
};

static json_t *source_stats_to_json(const struct source_stats *seen)
{
    char first[TIMESTAMP_SIZE];
    char last[TIMESTAMP_SIZE];
    g_auto(GStrv) names = describe_components(seen->components);
    json_t *components = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(components, json_string(*name));
    const struct numbering *seq = &seen->numbering;
    return json_pack(
        "{ss ss* so sI sI sI ss ss so*}", "source", seen->source, "tenant", seen->tenant,
        "components", components, "events", (json_int_t)seen->events, "heartbeats",
        (json_int_t)seen->heartbeats, "unattributed", (json_int_t)seen->unattributed, "first",
        timestamp_format(seen->first, first), "last", timestamp_format(seen->last, last), "seq",
        seq->sequences == 0
            ? NULL
            : json_pack("{sI sI sI}", "missing", (json_int_t)seq->missing, "repeated",
                        (json_int_t)seq->repeated, "restarts", (json_int_t)seq->sequences - 1));
}

static json_t *unended_to_json(const struct unended_task *task)
{
    char started[TIMESTAMP_SIZE];
    char deadline[TIMESTAMP_SIZE];
    return json_pack(
        "{ss ss* ss* ss ss* s[I]}", "task", task->task, "tenant", task->tenant, "source",
        task->source, "started", timestamp_format(task->started, started), "deadline",
        task->deadline == INT64_MAX ? NULL : timestamp_format(task->deadline, deadline), "records",
        (json_int_t)task->index);
}

/* Prints the text, and then the value, which it takes. */
static void print_json_after(struct output *out, const char *text, json_t *value)
{
    g_autoptr(json_t) resolved = references_resolve(out, value);
    g_autofree char *json =
        json_dumps(resolved ? resolved : value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
    print_string(out, text);
    if (json)
        print_string(out, json);
}

struct json_list {
    struct output *out;
    const char *separator; /* before the next item */
};

static bool print_unended_as_json(const struct unended_task *task, void *context)
{
    struct json_list *list = context;
    struct output *out = list->out;
    print_json_after(out, list->separator, unended_to_json(task));
    list->separator = ",";
    return !output_failed(out);
}

static void print_calls_by_source(struct output *out, const GPtrArray *sources)
{
    print_string(out, ",\"calls_by_source\":[");
    for (guint i = 0; i < sources->len; i++)
        print_json_after(out, i > 0 ? "," : "", call_counts_to_json(sources->pdata[i]));
    print_string(out, "]");
}

/* Piece by piece, since the tasks may be millions. */
bool coverage_print_json(struct output *out, const struct coverage *report, GError **error)
{
    json_t *sources = json_array();
    for (guint i = 0; i < report->sources->len; i++)
        json_array_append_new(sources, source_stats_to_json(report->sources->pdata[i]));
    print_json_after(out, "{\"sources\":", sources);
    print_json_after(out, ",\"gaps\":", gaps_to_json(report->gaps));
    print_json_after(out, ",\"calls\":", call_counts_to_json(&report->calls.total));
    print_calls_by_source(out, report->calls.sources);
    print_string(out, ",\"unended\":[");
    struct json_list unended = { out, "" };
    if (!unended_visit(report->unended, print_unended_as_json, &unended, error))
        return false;
    g_autofree char *rest =
        g_strdup_printf("],\"running\":%" PRIu64 ",\"unattributed\":%" PRIu64 "}\n",
                        report->tasks.running, report->unattributed);
    print_string(out, rest);
    return true;
}

static void print_sources(struct output *out, const GPtrArray *sources)
{
    g_autoptr(TextTable) table =
        TEXT_TABLE(out, "SOURCE", "TENANT", "COMPONENTS", ">EVENTS", "FIRST", "LAST", ">MISSING",
                   ">REPEATED", ">UNATTRIBUTED");
    for (guint i = 0; i < sources->len; i++) {
        const struct source_stats *seen = sources->pdata[i];
        g_auto(GStrv) names = describe_components(seen->components);
        g_autofree char *components = g_strjoinv("+", names);
        TEXT_TABLE_ADD(table, STYLE_PLAIN, seen->source, seen->tenant, components,
                       format_count(seen->events).text, format_time(seen->first).text,
                       format_time(seen->last).text,
                       seen->numbering.sequences ? format_count(seen->numbering.missing).text
                                                 : "no seq",
                       format_count_if_any(seen->numbering.repeated).text,
                       format_count_if_any(seen->unattributed).text);
        if (text_table_rows(table) == PAGE_ROWS)
            text_table_print(table);
    }
    text_table_print(table);
}

static bool add_unended_row(const struct unended_task *task, void *table)
{
    TEXT_TABLE_ADD(table, STYLE_PLAIN, task->task, task->tenant, task->source,
                   format_time(task->started).text,
                   task->deadline == INT64_MAX ? "none" : format_time(task->deadline).text);
    return text_table_rows(table) < UNENDED_SHOWN;
}

static bool print_unended(struct output *out, const struct coverage *report, GError **error)
{
    print_section(out, "Tasks that never ended");
    g_autoptr(TextTable) table = TEXT_TABLE(out, "TASK", "TENANT", "SOURCE", "STARTED", "DEADLINE");
    if (!unended_visit(report->unended, add_unended_row, table, error))
        return false;
    text_table_print(table);
    if (report->tasks.listed > UNENDED_SHOWN)
        print_line(out, STYLE_QUIET, "and %s more; --json lists them all",
                   format_count(report->tasks.listed - UNENDED_SHOWN).text);
    return true;
}

bool coverage_print(struct output *out, const struct coverage *report, GError **error)
{
    print_line(out, STYLE_HEADING, "%s, %s, %s, %s running, %s",
               format_plural(report->sources->len, "source").text,
               format_plural(report->gaps->len, "gap").text,
               format_plural(report->tasks.listed, "unended task").text,
               format_count(report->tasks.running).text,
               format_plural(report->unattributed, "unattributed event").text);
    if (report->sources->len > 0)
        print_blank_line(out);
    print_sources(out, report->sources);
    completeness_print(out, &report->calls);
    if (report->gaps->len > 0)
        print_section(out, "Gaps");
    for (guint i = 0; i < report->gaps->len && !output_failed(out); i++) {
        g_autofree char *sentence = gap_describe(report->gaps->pdata[i]);
        print_line(out, STYLE_PLAIN, "  %s", sentence);
    }
    return report->tasks.listed == 0 || print_unended(out, report, error);
}
