#include "cli/log_flags.h"
#include "cli/template_input.h"
#include "report/output.h"
#include "review/draft.h"

#include <inttypes.h>

static void report_basis(const struct template *draft, const struct draft_basis *basis)
{
    print_diagnostic("drafted %s from %s in %s (%s successful), %s to %s",
                     format_plural(draft->grant_count, "grant").text,
                     format_plural(basis->actions, "allowed action").text,
                     format_plural(basis->runs, "run").text,
                     format_count(basis->successful_runs).text, format_time(basis->first).text,
                     format_time(basis->last).text);
    uint64_t unlimited = 0;
    for (size_t i = 0; i < draft->grant_count; i++)
        unlimited += draft->grants[i].resources.count == 0;
    if (unlimited > 0)
        print_diagnostic("no limit on the resources of %s: some were not logged, or they were too "
                         "varied",
                         format_plural(unlimited, "grant").text);
    if (basis->left_out > 0)
        print_diagnostic("left out %s that no grant can safely name, first record %" PRIu64,
                         format_plural(basis->left_out, "action").text, basis->first_left_out);
    print_diagnostic("it grants what these runs did, rightly or not; read it before you add it");
}

static enum status run_draft(const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    struct draft_basis basis;
    if (!log_reader_open(&reader, args, error))
        return failure();
    g_autoptr(Template) draft =
        draft_template(reader.history, reader.filter, args_operands(args)[0], &basis, error);
    if (!draft)
        return failure();
    if (basis.actions == 0) {
        log_reader_report_nothing(&reader, args, "no allowed actions");
        return STATUS_FINDING;
    }
    if (args_has(args, "json"))
        print_json(draft->document);
    else
        print_template(draft->document, false);
    report_basis(draft, &basis);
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
