#include "cli/forward_check.h"

#include "cli/flags/log_flags.h"
#include "cli/stop_request.h"
#include "exporters/index_check.h"
#include "exporters/index_check_log.h"
#include "report/collect/forward_report.h"
#include "report/output.h"

static const char *const type_names[DISCREPANCY_TYPES] = {
    [DISCREPANCY_MISSING] = "missing",
    [DISCREPANCY_ALTERED] = "altered",
    [DISCREPANCY_EXTRA] = "extra",
    [DISCREPANCY_CHECKPOINT] = "contradicted",
    [DISCREPANCY_REATTRIBUTED] = "reattributed",
};

struct check_report {
    struct output *out;
    bool as_json;
    uint64_t problems; /* documents */
};

static void print_discrepancy(const struct discrepancy *found, void *context)
{
    struct check_report *report = context;
    const bool is_problem = found->type != DISCREPANCY_REATTRIBUTED;
    report->problems += is_problem ? MAX(found->count, 1) : 0;
    const struct index_difference difference = {
        type_names[found->type], found->id, found->message, found->index, found->count, is_problem
    };
    index_difference_print(report->out, &difference, report->as_json);
}

static void print_check_notice(const char *message, void *context)
{
    const struct check_report *report = context;
    print_diagnostic(report->out, "%s", message);
}

enum status forward_check(struct output *out, const struct destination *destination,
                          const struct args *args, GError **error)
{
    stop_request_clean_up(opensearch_abandon_searches);
    g_autoptr(Sink) sink = sink_open(destination, NULL, NULL, error);
    g_autoptr(Opensearch) cluster = sink ? index_check_connect(sink, error) : NULL;
    struct check_report report = { .out = out, .as_json = args_has(args, "json") };
    struct index_check check = { .cluster = cluster,
                                 .report = print_discrepancy,
                                 .context = &report };
    g_auto(LogReader) reader = { 0 };
    if (!cluster || !open_log(out, &reader, args, error) ||
        !index_check_log(&check, &reader, destination, print_check_notice, error))
        return failure();
    index_summary_print(out, report.problems, check.records, check.checkpoints, report.as_json);
    return report.problems ? STATUS_FINDING : STATUS_OK;
}
