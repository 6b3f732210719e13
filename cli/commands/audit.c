#include "query/audit/audit.h"
#include "cli/tls_flags.h"

#include "base/duration.h"
#include "cli/log_flags.h"
#include "exporters/ocsf_finding.h"
#include "report/references.h"
#include "report/text_table.h"

#include <inttypes.h>

enum {
    RECORDS_SHOWN = 8
};

struct report {
    const char *origin;
    struct text_table *notes;
    uint64_t findings;
};

static void print_as_json(const struct audit_finding *finding, void *context)
{
    struct report *report = context;
    report->findings += finding->record_count > 0;
    json_t *records = json_array();
    for (size_t i = 0; i < finding->record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)finding->records[i]));
    g_autoptr(json_t) line =
        json_pack("{ss ss? so ss ss* ss*}", "rule", finding->rule->name, "task", finding->task,
                  "records", records, "message", finding->message, "tenant", finding->tenant,
                  "principal", finding->principal);
    print_json(line);
}

static void print_as_ocsf(const struct audit_finding *finding, void *context)
{
    struct report *report = context;
    if (finding->record_count == 0) {
        print_diagnostic("%s: %s", finding->rule->name, finding->message);
        return;
    }
    report->findings++;
    g_autoptr(GString) line = g_string_new(NULL);
    ocsf_append_audit_finding(line, finding, report->origin);
    g_string_append_c(line, '\n');
    print_bytes(line->str, line->len);
}

static void print_for_people(const struct audit_finding *finding, void *context)
{
    struct report *report = context;
    if (finding->record_count == 0) {
        TEXT_TABLE_ADD(report->notes, STYLE_QUIET, finding->rule->name, finding->message,
                       finding->task);
        return;
    }
    report->findings++;
    g_autoptr(GString) records = g_string_new(finding->record_count > 1 ? "Records" : "Record");
    for (size_t i = 0; i < MIN(finding->record_count, RECORDS_SHOWN); i++) {
        g_autofree char *reference = reference_text(finding->records[i]);
        g_string_append_printf(records, "%s %s", i ? "," : "", reference);
    }
    print_line(STYLE_DENIED, "%s  %s  %s%s%s", format_time(finding->time).text, finding->rule->name,
               finding->task ? finding->task : "(no task)", finding->principal ? ", for " : "",
               finding->principal ? finding->principal : "");
    print_line(STYLE_PLAIN, "    %s", finding->message);
    print_line(STYLE_QUIET, "    %s%s", records->str,
               finding->record_count > RECORDS_SHOWN ? ", ..." : "");
}

static void print_summary(const struct report *report)
{
    if (report->findings > 0)
        print_line(STYLE_PLAIN, "%s", "");
    const bool partial = text_table_rows(report->notes) > 0;
    print_line(report->findings > 0 ? STYLE_DENIED : STYLE_GOOD, "%s%s",
               format_plural(report->findings, "finding").text,
               partial ? " in what could be checked" : "");
    text_table_print(report->notes);
}

static enum status list_rules(bool json)
{
    g_autoptr(TextTable) table = TEXT_TABLE("RULE", "PROMISE");
    for (size_t i = 0; audit_rules[i]; i++) {
        const struct audit_rule *rule = audit_rules[i];
        g_autoptr(json_t) line = json_pack("{ss ss}", "rule", rule->name, "promise", rule->promise);
        if (json)
            print_json(line);
        else
            TEXT_TABLE_ADD(table, STYLE_PLAIN, rule->name, rule->promise);
    }
    text_table_print(table);
    return STATUS_OK;
}

static bool parse_skew(const char *text, int64_t *skew, GError **error)
{
    if (!text || duration_parse(text, skew))
        return true;
    char *unit = NULL;
    const double number = g_ascii_strtod(text, &unit);
    const double scale = g_str_equal(unit, "ms") ? 1e3 : 1e6;
    if (unit == text || !(number >= 0 && number < 1e9) ||
        !g_strv_contains((const char *const[]){ "", "s", "ms", NULL }, unit))
        return fail(error, ERROR_USAGE, "--skew takes a time such as 2s, 500ms or 1m");
    *skew = (int64_t)(number * scale);
    return true;
}

static bool choose_output(const struct args *args, struct audit_options *options, GError **error)
{
    const char *format = args_text(args, "format");
    if (format && !g_str_equal(format, "ocsf"))
        return fail(error, ERROR_USAGE, "--format takes ocsf, not \"%s\"", format);
    if (format)
        options->report = print_as_ocsf;
    else
        options->report = args_has(args, "json") ? print_as_json : print_for_people;
    return true;
}

static enum status run_audit(const struct args *args, GError **error)
{
    if (args_has(args, "list"))
        return list_rules(args_has(args, "json"));
    g_autoptr(TextTable) notes = TEXT_TABLE("RULE", "NOTE", "FIRST TASK");
    struct report report = { .notes = notes };
    struct audit_options options = {
        .rules = args_texts(args, "check"),
        .skew = 2 * G_TIME_SPAN_SECOND,
        .context = &report,
    };
    g_auto(LogReader) reader = { 0 };
    if (!parse_skew(args_text(args, "skew"), &options.skew, error) ||
        !choose_output(args, &options, error) || !log_reader_open(&reader, args, error))
        return failure();
    options.filter = reader.filter;
    report.origin = reader.snapshot ? snapshot_origin(reader.snapshot) : NULL;
    if (!audit_run(reader.history, &options, error))
        return failure();
    if (options.report == print_for_people)
        print_summary(&report);
    return report.findings > 0 ? STATUS_FINDING : STATUS_OK;
}

static const struct flag audit_flags[] = {
    { "check", "RULE", "Only this rule", true },
    { "skew", "TIME", "How far the clocks of two sources may differ (default 2s)", false },
    { "format", "ocsf", "Print the findings as OCSF Detection Findings", false },
    { "list", NULL, "List the rules, and check nothing", false },
    { 0 },
};

const struct command audit_command = {
    .name = "audit",
    .group = GROUP_INVESTIGATE,
    .summary = "Check that the controls kept their promises",
    .examples = "aalog audit --since yesterday\n"
                "aalog audit --task recon-2026-03-01 --check after-ratchet\n"
                "aalog audit --format ocsf > findings.jsonl\n",
    .details = "A finding is shown if a record that it cites matches the filters, and makes the\n"
               "exit status 1. A rule that lacks the events to judge says \"not checked\".\n",
    .flags = { audit_flags, filter_flags, cluster_flags, tls_flags, json_flags },
    .run = run_audit,
};
