#include "query/sql/sql.h"
#include "cli/flags/expectation_flags.h"
#include "cli/flags/log_flags.h"
#include "query/coverage/answer_gaps.h"
#include "report/gap_report.h"
#include "report/investigate/sql_report.h"

#include <stdio.h>

enum {
    STATEMENT_BYTES_MAX = 1 << 20,
};

static char *read_statement(const char *operand, GError **error)
{
    if (!g_str_equal(operand, "-"))
        return g_strdup(operand);
    g_autofree char *text = g_malloc0(STATEMENT_BYTES_MAX + 1);
    const size_t size = fread(text, 1, STATEMENT_BYTES_MAX + 1, stdin);
    if (ferror(stdin))
        fail_errno(error, "cannot read the statement");
    else if (size > STATEMENT_BYTES_MAX)
        fail(error, ERROR_USAGE, "the statement is longer than 1 MiB");
    else if (!g_utf8_validate_len(text, size, NULL))
        fail(error, ERROR_USAGE, "the statement is not UTF-8 text");
    else
        return g_steal_pointer(&text);
    return NULL;
}

static enum layout choose_layout(const struct args *args)
{
    if (args_has(args, "csv"))
        return LAYOUT_CSV;
    return args_has(args, "json") ? LAYOUT_JSON : LAYOUT_TABLE;
}

static enum status run_sql(struct output *out, const struct args *args, GError **error)
{
    if (args_has(args, "json") && args_has(args, "csv")) {
        fail(error, ERROR_USAGE, "choose one of --json and --csv");
        return failure();
    }
    g_autofree char *text = read_statement(args_operands(args)[0], error);
    g_auto(LogReader) reader = { 0 };
    if (!text || !open_log(out, &reader, args, error))
        return failure();
    g_autoptr(Sql) sql = sql_prepare(reader.history, store_folder(reader.store), text, error);
    g_auto(AnswerGaps) gaps = { 0 };
    const enum layout layout = choose_layout(args);
    bool any_row = false;
    if (!sql || !sql_print(out, sql, layout, &any_row, error))
        return failure();
    if (!any_row && layout == LAYOUT_TABLE)
        report_nothing_found(out, &reader, args, "no rows");
    /* The statement's scans may only be paused, and only one thread at a time may use the source.
     */
    g_clear_pointer(&sql, sql_free);
    if (!expect_sources(out, &gaps, &reader, args, error) ||
        !answer_gaps_load(&gaps, &reader, reader.filter, 0, error))
        return failure();
    gaps_warn(out, gaps.list);
    return STATUS_OK;
}

static const struct flag sql_flags[] = {
    { "csv", NULL, "Print CSV that is safe to open in a spreadsheet", false },
    { 0 },
};

const struct command sql_command = {
    .name = "sql",
    .group = GROUP_INVESTIGATE,
    .summary = "Ask the log a question in SQL",
    .operands = "STATEMENT",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog sql \"SELECT principal, sum(records) FROM actions GROUP BY 1\"\n"
                "aalog sql \"SELECT * FROM tasks WHERE denied > 0\" --csv\n"
                "aalog sql \"PRAGMA table_info(events)\"\n",
    .details = "One read-only SQLite statement over the tables events, actions and tasks.\n"
               "With - it is read from stdin. Times are UTC texts; lists and attrs are JSON.\n",
    .flags = { sql_flags, expectation_flags, json_flags },
    .run = run_sql,
};
