#include "cli/flags/expectation_flags.h"
#include "cli/flags/log_flags.h"
#include "query/coverage/answer_gaps.h"
#include "report/gap_report.h"
#include "report/investigate/tasks_report.h"

static enum status run_tasks(struct output *out, const struct args *args, GError **error)
{
    g_auto(TaskPrinter) printer = { .out = out,
                                    .as_json = args_has(args, "json"),
                                    .limit = UINT64_MAX };
    g_auto(LogReader) reader = { 0 };
    if (!args_number(args, "limit", &printer.limit, error) || !open_log(out, &reader, args, error))
        return failure();
    if (printer.limit == 0)
        return STATUS_OK;
    g_auto(Truncations) truncations = { 0 };
    if (!task_list_visit(reader.history, reader.filter, &truncations, task_printer_add, &printer,
                         error))
        return failure();
    task_printer_finish(&printer);
    if (printer.printed == 0)
        report_nothing_found(out, &reader, args, "no tasks");
    g_auto(AnswerGaps) gaps = { 0 };
    if (!expect_sources(out, &gaps, &reader, args, error) ||
        !answer_gaps_for_actions(&gaps, &reader, &truncations, error))
        return failure();
    gaps_warn(out, gaps.list);
    return STATUS_OK;
}

static const struct flag tasks_flags[] = {
    { "limit", "N", "Print only the first N tasks", false },
    { 0 },
};

const struct command tasks_command = {
    .name = "tasks",
    .group = GROUP_INVESTIGATE,
    .summary = "List runs with their outcomes and counts",
    .examples = "aalog tasks --principal alice@example.com --since yesterday\n"
                "aalog tasks --template nightly-reconciliation --outcome failure\n"
                "aalog tasks --decision deny --limit 20 --json\n",
    .details = "A task is listed when one of its records matches, and is counted whole.\n"
               "Here --outcome is the task's own. Tasks come in the order of their last records.\n",
    .flags = { tasks_flags, filter_flags, cluster_flags, expectation_flags, json_flags },
    .run = run_tasks,
};
