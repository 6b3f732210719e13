#include "query/coverage/coverage.h"
#include "cli/log_flags.h"
#include "cli/tls_flags.h"
#include "event/timestamp.h"
#include "query/coverage/answer_gaps.h"
#include "report/describe.h"
#include "report/gap_report.h"
#include "report/investigate/completeness_report.h"
#include "report/references.h"
#include "report/text_table.h"

#include <inttypes.h>

enum {
    UNENDED_SHOWN = 20
};

static json_t *sighting_to_json(const struct sighting *seen)
{
    char first[TIMESTAMP_SIZE];
    char last[TIMESTAMP_SIZE];
    g_auto(GStrv) names = describe_components(seen->components);
    json_t *components = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(components, json_string(*name));
    const struct numbering *seq = &seen->numbering;
    return json_pack("{ss ss* so sI sI sI ss ss so*}", "source", seen->source, "tenant",
                     seen->tenant, "components", components, "events", (json_int_t)seen->events,
                     "heartbeats", (json_int_t)seen->heartbeats, "unattributed",
                     (json_int_t)seen->unattributed, "first", timestamp_format(seen->first, first),
                     "last", timestamp_format(seen->last, last), "seq",
                     seq->lives == 0 ? NULL
                                     : json_pack("{sI sI sI}", "missing", (json_int_t)seq->missing,
                                                 "repeated", (json_int_t)seq->repeated, "restarts",
                                                 (json_int_t)seq->lives - 1));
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
static void print_json_after(const char *text, json_t *value)
{
    g_autoptr(json_t) resolved = references_resolve(value);
    g_autofree char *json =
        json_dumps(resolved ? resolved : value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
    print_bytes(text, strlen(text));
    if (json)
        print_bytes(json, strlen(json));
}

static bool print_unended_as_json(const struct unended_task *task, void *context)
{
    const char **separator = context;
    print_json_after(*separator, unended_to_json(task));
    *separator = ",";
    return !output_failed();
}

static void print_calls_by_source(const GPtrArray *sources)
{
    static const char opening[] = ",\"calls_by_source\":[";
    print_bytes(opening, strlen(opening));
    for (guint i = 0; i < sources->len; i++)
        print_json_after(i > 0 ? "," : "", call_counts_to_json(sources->pdata[i]));
    print_bytes("]", 1);
}

/* Piece by piece, since the tasks may be millions. */
static bool print_as_json(const struct coverage *report, GError **error)
{
    json_t *sources = json_array();
    for (guint i = 0; i < report->sources->len; i++)
        json_array_append_new(sources, sighting_to_json(report->sources->pdata[i]));
    print_json_after("{\"sources\":", sources);
    print_json_after(",\"gaps\":", gaps_to_json(report->gaps));
    print_json_after(",\"calls\":", call_counts_to_json(&report->calls.total));
    print_calls_by_source(report->calls.sources);
    static const char opening[] = ",\"unended\":[";
    print_bytes(opening, strlen(opening));
    const char *separator = "";
    if (!unended_visit(report->unended, print_unended_as_json, (void *)&separator, error))
        return false;
    g_autofree char *rest =
        g_strdup_printf("],\"running\":%" PRIu64 ",\"unattributed\":%" PRIu64 "}\n",
                        report->tasks.running, report->unattributed);
    print_bytes(rest, strlen(rest));
    return true;
}

static void print_sources(const GPtrArray *sources)
{
    g_autoptr(TextTable) table = TEXT_TABLE("SOURCE", "TENANT", "COMPONENTS", ">EVENTS", "FIRST",
                                            "LAST", ">MISSING", ">REPEATED", ">UNATTRIBUTED");
    for (guint i = 0; i < sources->len; i++) {
        const struct sighting *seen = sources->pdata[i];
        g_auto(GStrv) names = describe_components(seen->components);
        g_autofree char *components = g_strjoinv("+", names);
        TEXT_TABLE_ADD(table, STYLE_PLAIN, seen->source, seen->tenant, components,
                       format_count(seen->events).text, format_time(seen->first).text,
                       format_time(seen->last).text,
                       seen->numbering.lives ? format_count(seen->numbering.missing).text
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

static bool print_unended(const struct coverage *report, GError **error)
{
    print_section("Tasks that never ended");
    g_autoptr(TextTable) table = TEXT_TABLE("TASK", "TENANT", "SOURCE", "STARTED", "DEADLINE");
    if (!unended_visit(report->unended, add_unended_row, table, error))
        return false;
    text_table_print(table);
    if (report->tasks.listed > UNENDED_SHOWN)
        print_line(STYLE_QUIET, "and %s more; --json lists them all",
                   format_count(report->tasks.listed - UNENDED_SHOWN).text);
    return true;
}

static bool print_for_people(const struct coverage *report, GError **error)
{
    print_line(STYLE_HEADING, "%s, %s, %s, %s running, %s",
               format_plural(report->sources->len, "source").text,
               format_plural(report->gaps->len, "gap").text,
               format_plural(report->tasks.listed, "unended task").text,
               format_count(report->tasks.running).text,
               format_plural(report->unattributed, "unattributed event").text);
    if (report->sources->len > 0)
        print_line(STYLE_PLAIN, "%s", "");
    print_sources(report->sources);
    completeness_print(&report->calls);
    if (report->gaps->len > 0)
        print_section("Gaps");
    for (guint i = 0; i < report->gaps->len && !output_failed(); i++) {
        g_autofree char *sentence = gap_describe(report->gaps->pdata[i]);
        print_line(STYLE_PLAIN, "  %s", sentence);
    }
    return report->tasks.listed == 0 || print_unended(report, error);
}

/* Old records are pruned by design, so that is a finding only in a period that was asked for. */
static bool is_incomplete(const struct coverage *report, const struct args *args)
{
    for (guint i = 0; i < report->gaps->len; i++)
        if (((const struct gap *)report->gaps->pdata[i])->type != GAP_PRUNED ||
            args_has(args, "since"))
            return true;
    return report->tasks.listed > 0;
}

static enum status run_coverage(const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    g_auto(Coverage) report = { 0 };
    struct expectation expectation;
    if (!log_reader_open(&reader, args, error) ||
        !expectation_read(&expectation, args, reader.redactor, &report.memory, error) ||
        !coverage_compute(&report, reader.history, reader.filter, &expectation, error))
        return failure();
    const bool json = args_has(args, "json");
    if (!(json ? print_as_json(&report, error) : print_for_people(&report, error)))
        return failure();
    if (!json && report.sources->len == 0)
        log_reader_report_nothing(&reader, args, "no source was seen");
    return args_has(args, "strict") && is_incomplete(&report, args) ? STATUS_FINDING : STATUS_OK;
}

static const struct flag coverage_flags[] = {
    { "expect", "SOURCE", "A source whose silence is a gap, even without heartbeats", true },
    { "silence", "LENGTH", "How long such a source may be silent (default 15m)", false },
    { "strict", NULL, "Exit with 1 if there is a gap or a task that never ended", false },
    { 0 },
};

const struct command coverage_command = {
    .name = "coverage",
    .group = GROUP_INVESTIGATE,
    .summary = "Show what each source reported, and what is missing",
    .examples = "aalog coverage --since 7d\n"
                "aalog coverage --since 1h --expect egress-proxy --strict\n",
    .details =
        "Gaps are holes in a source's seq, losses that it declared, refused input, removed\n"
        "records, sampling, and silence from a source that sent heartbeats or is expected.\n",
    .flags = { coverage_flags, expectation_flags, filter_flags, cluster_flags, tls_flags,
               json_flags },
    .run = run_coverage,
};
