#include "query/coverage/coverage.h"
#include "cli/flags/expectation_flags.h"
#include "cli/flags/log_flags.h"
#include "cli/flags/tls_flags.h"
#include "report/investigate/coverage_report.h"

static enum status run_coverage(struct output *out, const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    g_auto(Coverage) report = { 0 };
    struct expectation expectation;
    if (!open_log(out, &reader, args, error) ||
        !expectation_read(&expectation, args, reader.redactor, &report.memory, error) ||
        !coverage_compute(&report, reader.history, reader.filter, &expectation, error))
        return failure();
    const bool json = args_has(args, "json");
    if (!(json ? coverage_print_json(out, &report, error) : coverage_print(out, &report, error)))
        return failure();
    if (!json && report.sources->len == 0)
        report_nothing_found(out, &reader, args, "no source was seen");
    return args_has(args, "strict") && coverage_is_incomplete(&report, filter_period(reader.filter))
               ? STATUS_FINDING
               : STATUS_OK;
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
        "Gaps are numbers missing from a source's seq, losses that it declared, refused input,\n"
        "removed records, sampling, and silence from a source that sent heartbeats or is "
        "expected.\n",
    .flags = { coverage_flags, expectation_flags, filter_flags, cluster_flags, tls_flags,
               json_flags },
    .run = run_coverage,
};
