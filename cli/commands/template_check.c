/* `template check`: whether a folder of template files says what the log says. */
#include "base/phrase.h"
#include "cli/flags/log_flags.h"
#include "report/output.h"
#include "report/review/template_report.h"

static enum status run_check(struct output *out, const struct args *args, GError **error)
{
    const bool as_json = args_has(args, "json");
    struct drift_check check = { .visit = as_json ? drift_print_json : drift_print,
                                 .context = out };
    g_auto(LogReader) reader = { 0 };
    if (!open_log(out, &reader, args, error) ||
        !drift_check_run(&check, &reader, args_operands(args)[0], error))
        return failure();
    if (check.drifts == 0 && !as_json)
        print_line(out, STYLE_GOOD, "No drift in %s", format_plural(check.files, "file").text);
    return check.drifts > 0 ? STATUS_FINDING : STATUS_OK;
}

const struct command template_check_command = {
    .name = "template check",
    .group = GROUP_REVIEW,
    .summary = "Check that a folder of templates agrees with the log",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog template check templates/\n",
    .details = "Reads every *.json below DIR. The status is 1 if a file is invalid, edited,\n"
               "unregistered or behind the log, or if a registered template is missing.\n",
    .flags = { json_flags },
    .run = run_check,
};
