#include "cli/flags/log_flags.h"
#include "report/output.h"
#include "report/review/template_report.h"
#include "review/draft.h"

static enum status run_draft(struct output *out, const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    struct draft_basis basis;
    if (!open_log(out, &reader, args, error))
        return failure();
    g_autoptr(Template) draft =
        draft_template(reader.history, reader.filter, args_operands(args)[0], &basis, error);
    if (!draft)
        return failure();
    if (basis.actions == 0) {
        report_nothing_found(out, &reader, args, "no allowed actions");
        return STATUS_FINDING;
    }
    if (args_has(args, "json"))
        print_json(out, draft->document);
    else
        template_print(out, draft->document, false);
    draft_basis_print(out, draft, &basis);
    return STATUS_OK;
}

const struct command template_draft_command = {
    .name = "template draft",
    .group = GROUP_REVIEW,
    .summary = "Write a first template from what runs were allowed to do",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog template draft triage --actor triage-agent --since 30d > triage.json\n",
    .details = "Uses every run in which a record matches the filters, and registers nothing.\n",
    .flags = { filter_flags, json_flags },
    .run = run_draft,
};
