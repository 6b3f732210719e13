#include "cli/flags/expectation_flags.h"
#include "cli/flags/log_flags.h"
#include "cli/flags/page_file.h"
#include "report/investigate/behalf_report.h"
#include "report/log_extent.h"
#include "report/web/behalf_page.h"

enum {
    TERMINAL_ROWS = 5,
    DOCUMENT_ROWS = 100,
};

/* `limit` is 0 for the default of each format. */
static bool present(struct output *out, struct behalf_answer *answer, uint64_t limit,
                    const struct log_reader *reader, const struct args *args, GError **error)
{
    const char *page = args_text(args, "html");
    answer->limit = limit ? limit : DOCUMENT_ROWS;
    if ((page || args_has(args, "json")) &&
        !behalf_answer_check_memory(answer, reader->source, error))
        return false;
    g_autofree char *provenance = page ? log_provenance(reader) : NULL;
    g_autoptr(GString) html = page ? behalf_page_new(answer, provenance) : NULL;
    if (html && !page_write(out, html, page, error))
        return false;
    if (args_has(args, "json")) {
        g_autoptr(json_t) result = behalf_to_json(answer);
        print_json(out, result);
    } else if (args_has(args, "csv")) {
        answer->limit = limit ? limit : UINT64_MAX;
        behalf_print_csv(out, answer);
    } else if (!page_is_stdout(page)) {
        answer->limit = limit ? limit : TERMINAL_ROWS;
        behalf_print(out, answer);
    }
    return true;
}

static bool check_usage(const struct args *args, uint64_t *limit, GError **error)
{
    const char *typed = args_operands(args)[0];
    if (!typed && !args_has(args, "actor"))
        return fail(error, ERROR_USAGE, "behalf needs a PRINCIPAL, or --actor");
    if (typed && typed[0] == '\0')
        return fail(error, ERROR_USAGE, "the principal is empty");
    if (page_is_stdout(args_text(args, "html")) + args_has(args, "json") + args_has(args, "csv") >
        1)
        return fail(error, ERROR_USAGE, "--html -, --json and --csv cannot share stdout");
    if (!args_number(args, "limit", limit, error))
        return false;
    return *limit > 0 || !args_has(args, "limit") ||
           fail(error, ERROR_USAGE, "--limit is at least 1");
}

static enum status run_behalf(struct output *out, const struct args *args, GError **error)
{
    const char *principal = args_operands(args)[0] ? args_operands(args)[0] : "*";
    uint64_t limit = 0;
    g_auto(LogReader) reader = { 0 };
    g_auto(BehalfAnswer) answer = { 0 };
    if (!check_usage(args, &limit, error) || !open_log(out, &reader, args, error) ||
        !expect_sources(out, &answer.gaps, &reader, args, error) ||
        !behalf_answer_gather(&answer, &reader, principal, args_texts(args, "actor"), error) ||
        !present(out, &answer, limit, &reader, args, error))
        return failure();
    if (behalf_answer_is_empty(&answer) && !args_has(args, "json"))
        report_nothing_found(out, &reader, args,
                             answer.actors ? "nothing by this agent"
                                           : "nothing for this principal");
    return STATUS_OK;
}

static const struct flag behalf_flags[] = {
    { "limit", "N", "Show N rows of each list (default 5; 100 in JSON and on a page; all in CSV)",
      false },
    { "csv", NULL, "Print the lists as CSV that is safe to open in a spreadsheet", false },
    { "html", "FILE", "Also write a self-contained page with a chart; - is stdout", false },
    { 0 },
};

const struct command behalf_command = {
    .name = "behalf",
    .group = GROUP_INVESTIGATE,
    .summary = "Sum up what agents did on someone's behalf",
    .operands = "[PRINCIPAL]",
    .max_operands = 1,
    .examples = "aalog behalf alice@example.com --since 7d\n"
                "aalog behalf alice@example.com --resource 'postgres://ledger/*' --json\n"
                "aalog behalf --actor reconciler --html reconciler.html\n",
    .details =
        "Counts actions, not events: what several components report of one request is one\n"
        "action. Child tasks are included, and the model's own claims are not. With --actor\n"
        "and no principal, it sums up what that agent did for anyone.\n",
    .flags = { behalf_flags, filter_flags, cluster_flags, expectation_flags, json_flags },
    .run = run_behalf,
};
