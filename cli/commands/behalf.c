#include "cli/log_flags.h"
#include "query/coverage/answer_gaps.h"
#include "query/investigate/similar.h"
#include "report/gap_report.h"
#include "report/investigate/behalf_report.h"
#include "report/similar_report.h"
#include "report/text_table.h"
#include "report/web/html.h"

enum {
    TERMINAL_ROWS = 5,
    DOCUMENT_ROWS = 100,
};

static void print_behalf_table(const struct behalf_table *table)
{
    print_line(STYLE_PLAIN, "%s", "");
    if (table->title)
        print_line(STYLE_HEADING, "%s", table->title);
    g_autoptr(TextTable) text = text_table_new(table->headings);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct behalf_table_row *row =
            &g_array_index(table->rows, struct behalf_table_row, i);
        text_table_add(text, row->style, (const char *const *)row->cells);
    }
    text_table_print(text);
    if (table->note)
        print_line(STYLE_QUIET, "%s", table->note);
}

static void print_for_people(const struct answer *answer)
{
    g_autofree char *title = behalf_title(answer);
    g_autofree char *counts = behalf_counts(answer);
    print_line(STYLE_HEADING, "%s: %s", title, counts);
    for (size_t number = 0; number < BEHALF_TABLE_COUNT; number++) {
        g_auto(BehalfTable) table = behalf_table(answer, number);
        if (table.rows->len > 0)
            print_behalf_table(&table);
    }
    similar_print(answer->similar, answer->principal);
    g_auto(GStrv) caveats = behalf_caveats(answer);
    if (!caveats[0] && answer->gaps->len == 0)
        return;
    print_section("What the log cannot say");
    for (char **line = caveats; *line; line++)
        print_line(STYLE_PLAIN, "  %s", *line);
    gaps_print(answer->gaps);
}

/* `limit` is 0 for the default of each form. */
static bool present(struct answer answer, uint64_t limit, const struct args *args, GError **error)
{
    const char *page = args_text(args, "html");
    answer.limit = limit ? limit : DOCUMENT_ROWS;
    if (page && !behalf_page_new(&answer, page, error))
        return false;
    if (args_has(args, "json")) {
        g_autoptr(json_t) result = behalf_to_json(&answer);
        print_json(result);
    } else if (args_has(args, "csv")) {
        answer.limit = limit ? limit : UINT64_MAX;
        behalf_print_csv(&answer);
    } else if (!html_is_stdout(page)) {
        answer.limit = limit ? limit : TERMINAL_ROWS;
        print_for_people(&answer);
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
    if (html_is_stdout(args_text(args, "html")) + args_has(args, "json") + args_has(args, "csv") >
        1)
        return fail(error, ERROR_USAGE, "--html -, --json and --csv cannot share stdout");
    if (!args_number(args, "limit", limit, error))
        return false;
    return *limit > 0 || !args_has(args, "limit") ||
           fail(error, ERROR_USAGE, "--limit is at least 1");
}

/* Asked about an agent alone, the answer includes what it did for no known principal. */
static bool choose_whose(struct filter *whose, const struct log_reader *reader,
                         const char *principal, const char *const *actors, GError **error)
{
    filter_set_aliases(whose, reader->aliases);
    if (!actors[0] || strcmp(principal, "*") != 0)
        return filter_add(whose, reader->redactor, "principal", principal, error);
    for (; *actors; actors++)
        if (!filter_add(whose, reader->redactor, "actor", *actors, error))
            return false;
    return true;
}

static enum status run_behalf(const struct args *args, GError **error)
{
    const char *typed = args_operands(args)[0] ? args_operands(args)[0] : "*";
    const char *const *actors = args_texts(args, "actor");
    uint64_t limit = 0;
    g_auto(LogReader) reader = { 0 };
    g_auto(Behalf) report = { 0 };
    g_autoptr(Filter) whose = filter_new();
    if (!check_usage(args, &limit, error) || !log_reader_open(&reader, args, error) ||
        !choose_whose(whose, &reader, typed, actors, error) ||
        !behalf_compute(&report, reader.history, whose, reader.filter, error))
        return failure();
    /* Any source may have lost a part of an action that the filters select. */
    g_auto(AnswerGaps) gaps = { 0 };
    if (!answer_gaps_load(&gaps, &reader, args, reader.filter, FIELD_BIT(FIELD_TENANT), error))
        return failure();
    answer_gaps_add(&gaps, &report.truncations);
    g_autofree char *clean = principal_normalize(reader.redactor, typed);
    g_auto(GStrv) similar = similar_find(reader.source, FIELD_PRINCIPAL, clean, error);
    if (!similar)
        return failure();
    g_autofree char *provenance = log_reader_provenance(&reader);
    g_autofree char *either = g_strjoinv(" or ", (char **)actors);
    g_autofree char *agents =
        actors[0] ? redactor_clean(reader.redactor, FIELD_ACTOR, either) : NULL;
    const struct answer answer = { .principal = aliases_main(reader.aliases, clean),
                                   .actors = agents,
                                   .report = &report,
                                   .gaps = gaps.list,
                                   .similar = similar,
                                   .provenance = provenance,
                                   .period = filter_period(reader.filter) };
    if (!present(answer, limit, args, error))
        return failure();
    if (report.tasks == 0 && report.lists[LIST_PRINCIPALS].actions == 0 &&
        report.live_credentials == 0 && !args_has(args, "json"))
        log_reader_report_nothing(&reader, args,
                                  agents ? "nothing by this agent" : "nothing for this principal");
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
