#include "query/audit/audit.h"
#include "base/duration.h"
#include "cli/flags/log_flags.h"
#include "cli/flags/tls_flags.h"
#include "exporters/ocsf_finding.h"
#include "report/investigate/audit_report.h"

struct ocsf_printer {
    struct audit_printer *printer;
    const char *origin;
};

static void print_as_ocsf(const struct audit_finding *finding, void *context)
{
    const struct ocsf_printer *ocsf = context;
    struct output *out = ocsf->printer->out;
    if (finding->record_count == 0) {
        print_diagnostic(out, "%s: %s", finding->rule->name, finding->message);
        return;
    }
    ocsf->printer->findings++;
    g_autoptr(GString) line = g_string_new(NULL);
    ocsf_append_audit_finding(line, finding, ocsf->origin);
    g_string_append_c(line, '\n');
    print_bytes(out, line->str, line->len);
}

static bool read_options(const struct args *args, struct audit_options *options, GError **error)
{
    *options = (struct audit_options){ .rules = args_texts(args, "check"), .skew = DEFAULT_SKEW };
    const char *skew = args_text(args, "skew");
    if (skew && !duration_parse_precise(skew, &options->skew))
        return fail(error, ERROR_USAGE, "--skew takes a time such as 2s, 500ms or 1m");
    const char *format = args_text(args, "format");
    return !format || g_str_equal(format, "ocsf") ||
           fail(error, ERROR_USAGE, "--format takes ocsf, not \"%s\"", format);
}

static enum status run_audit(struct output *out, const struct args *args, GError **error)
{
    if (args_has(args, "list")) {
        audit_print_rules(out, args_has(args, "json"));
        return STATUS_OK;
    }
    struct audit_options options;
    g_auto(LogReader) reader = { 0 };
    if (!read_options(args, &options, error) || !open_log(out, &reader, args, error))
        return failure();
    g_auto(AuditPrinter) printer = audit_printer_new(out);
    struct ocsf_printer ocsf = { &printer,
                                 reader.snapshot ? snapshot_origin(reader.snapshot) : NULL };
    options.filter = reader.filter;
    if (args_has(args, "format")) {
        options.report = print_as_ocsf;
        options.context = &ocsf;
    } else {
        options.report = args_has(args, "json") ? audit_print_json : audit_print_finding;
        options.context = &printer;
    }
    if (!audit_run(reader.history, &options, error))
        return failure();
    if (options.report == audit_print_finding)
        audit_print_summary(&printer);
    return printer.findings > 0 ? STATUS_FINDING : STATUS_OK;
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
