#include "cli/log_flags.h"
#include "query/coverage/answer_gaps.h"
#include "query/investigate/family.h"
#include "report/investigate/timeline_report.h"
#include "report/output.h"
#include "report/web/html.h"

enum {
    CANDIDATES_SHOWN = 10
};

static void refuse_unknown(const struct log_reader *reader, const char *typed, GError **error)
{
    g_autofree char *extent = log_reader_extent(reader);
    fail(error, ERROR_USAGE, "no task is or starts with \"%s\"%s: searched %s", typed,
         filter_fields(reader->filter) ? " in that tenant" : "", extent);
}

static void refuse_ambiguous(const char *typed, const GPtrArray *candidates, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < candidates->len; i++)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "",
                               i < CANDIDATES_SHOWN ? (char *)candidates->pdata[i] : "and more");
    fail(error, ERROR_USAGE, "several tasks start with \"%s\": %s", typed, list->str);
}

static bool check_one_tenant(const GPtrArray *tasks, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    size_t roots = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const struct timeline_task *task = tasks->pdata[i];
        if (task->depth == 0 && roots++ < CANDIDATES_SHOWN)
            g_string_append_printf(list, "%s--tenant '%s'", roots > 1 ? " or " : "",
                                   task->tenant ? task->tenant : "");
    }
    return roots == 1 ||
           fail(error, ERROR_USAGE, "%zu tenants have such a task: add %s", roots, list->str);
}

static bool find_timeline(const struct log_reader *reader, const char *operand,
                          struct timeline *timeline, GError **error)
{
    g_autofree char *typed = redactor_clean(reader->redactor, FIELD_TASK, operand);
    g_autoptr(GPtrArray) candidates =
        family_candidates(reader->history, reader->filter, typed, CANDIDATES_SHOWN + 1, error);
    if (!candidates)
        return false;
    if (candidates->len > 1) {
        refuse_ambiguous(typed, candidates, error);
        return false;
    }
    if (candidates->len == 1 &&
        !timeline_compute(timeline, reader->history, candidates->pdata[0], reader->filter, error))
        return false;
    if (candidates->len == 0 || timeline->tasks->len == 0) {
        refuse_unknown(reader, typed, error);
        return false;
    }
    return check_one_tenant(timeline->tasks, error);
}

static struct filter *filter_of_timeline(const struct timeline *timeline)
{
    const struct timeline_task *root = timeline->tasks->pdata[0];
    struct period period = root->period;
    for (guint i = 1; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        period.since = MIN(period.since, task->period.since);
        period.until = MAX(period.until, task->period.until);
    }
    struct filter *filter = filter_new();
    filter_set_period(filter, period);
    if (root->tenant)
        filter_add_exact(filter, FIELD_TENANT, root->tenant);
    return filter;
}

/* A removal knows its tasks, so only those that took from these count. */
static bool load_gaps(struct answer_gaps *gaps, const struct log_reader *reader,
                      const struct args *args, const struct timeline *timeline, GError **error)
{
    g_autoptr(Filter) filter = filter_of_timeline(timeline);
    if (!answer_gaps_load(gaps, reader, args, filter, FIELD_BIT(FIELD_TENANT), error))
        return false;
    for (guint i = gaps->list->len; i-- > 0;)
        if (((const struct gap *)gaps->list->pdata[i])->type == GAP_REMOVED)
            g_ptr_array_remove_index_fast(gaps->list, i);
    for (guint i = 0; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        gaps_add_removals(gaps->loaded, task->id, task->period, gaps->list);
    }
    answer_gaps_add(gaps, &timeline->truncations);
    return true;
}

static enum status run_task(const struct args *args, GError **error)
{
    const char *page = args_text(args, "html");
    if (html_is_stdout(page) && args_has(args, "json")) {
        fail(error, ERROR_USAGE, "give --html - or --json, not both");
        return failure();
    }
    g_auto(LogReader) reader = { 0 };
    g_auto(Timeline) timeline = { 0 };
    if (!log_reader_open(&reader, args, error) ||
        !find_timeline(&reader, args_operands(args)[0], &timeline, error))
        return failure();
    g_auto(AnswerGaps) gaps = { 0 };
    if (!load_gaps(&gaps, &reader, args, &timeline, error))
        return failure();
    const GPtrArray *touching = gaps.list;
    if (page && !timeline_page_new(&timeline, touching, page, error))
        return failure();
    if (html_is_stdout(page))
        return STATUS_OK;
    if (args_has(args, "json"))
        timeline_print_json(&timeline, touching);
    else
        timeline_print(&timeline, touching);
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
