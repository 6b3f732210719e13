#include "cli/flags/expectation_flags.h"
#include "cli/flags/log_flags.h"
#include "cli/flags/page_file.h"
#include "query/coverage/answer_gaps.h"
#include "query/investigate/family.h"
#include "report/investigate/timeline_report.h"
#include "report/output.h"
#include "report/web/timeline_page.h"

enum {
    TENANTS_SHOWN = 10
};

static void refuse_unknown(const struct log_reader *reader, const struct args *args,
                           const char *typed, GError **error)
{
    g_autofree char *extent = describe_searched(reader, args);
    fail(error, ERROR_USAGE, "no task is or starts with \"%s\"%s: searched %s", typed,
         filter_fields(reader->filter) ? " in that tenant" : "", extent);
}

static bool check_one_tenant(const GPtrArray *tasks, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    size_t roots = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const struct timeline_task *task = tasks->pdata[i];
        if (task->depth == 0 && roots++ < TENANTS_SHOWN)
            g_string_append_printf(list, "%s--tenant '%s'", roots > 1 ? " or " : "",
                                   task->tenant ? task->tenant : "");
    }
    return roots == 1 ||
           fail(error, ERROR_USAGE, "%zu tenants have such a task: add %s", roots, list->str);
}

static bool find_timeline(const struct log_reader *reader, const struct args *args,
                          struct timeline *timeline, GError **error)
{
    g_autofree char *typed = redactor_clean(reader->redactor, FIELD_TASK, args_operands(args)[0]);
    g_autofree char *task = NULL;
    if (!family_find_task(reader->history, reader->filter, typed, &task, error) ||
        (task && !timeline_compute(timeline, reader->history, task, reader->filter, error)))
        return false;
    if (!task || timeline->tasks->len == 0) {
        refuse_unknown(reader, args, typed, error);
        return false;
    }
    return check_one_tenant(timeline->tasks, error);
}

static enum status run_task(struct output *out, const struct args *args, GError **error)
{
    const char *page = args_text(args, "html");
    if (page_is_stdout(page) && args_has(args, "json")) {
        fail(error, ERROR_USAGE, "give --html - or --json, not both");
        return failure();
    }
    g_auto(LogReader) reader = { 0 };
    g_auto(Timeline) timeline = { 0 };
    if (!open_log(out, &reader, args, error) || !find_timeline(&reader, args, &timeline, error))
        return failure();
    g_auto(AnswerGaps) gaps = { 0 };
    if (!expect_sources(out, &gaps, &reader, args, error) ||
        !answer_gaps_for_timeline(&gaps, &reader, &timeline, error))
        return failure();
    g_autoptr(GString) html = page ? timeline_page_new(out, &timeline, gaps.list) : NULL;
    if (html && !page_write(out, html, page, error))
        return failure();
    if (page_is_stdout(page))
        return STATUS_OK;
    if (args_has(args, "json"))
        timeline_print_json(out, &timeline, gaps.list);
    else
        timeline_print(out, &timeline, gaps.list);
    return STATUS_OK;
}

static const struct flag task_flags[] = {
    { "tenant", "NAME", "Whose task, where several tenants use the same id", true },
    { "html", "FILE", "Also draw it as a self-contained page; - prints only the page", false },
    { 0 },
};

const struct command task_command = {
    .name = "task",
    .group = GROUP_INVESTIGATE,
    .summary = "Show one task and its children as a timeline",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog task run-0042\n"
                "aalog task run-0042 --html task.html\n"
                "aalog task 7f3a --json\n",
    .details = "The start of an id will do, if only one task has it. What several components\n"
               "report of one request is one row, which keeps apart what the model proposed, what\n"
               "each layer decided, what a person confirmed and what the remote side answered.\n",
    .flags = { task_flags, cluster_flags, expectation_flags, json_flags },
    .run = run_task,
};
