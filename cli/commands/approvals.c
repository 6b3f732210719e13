/* What people do about running tasks: approvals, allow, refuse and stop. */
#include "base/duration.h"
#include "cli/flags/decision_flags.h"
#include "cli/flags/log_flags.h"
#include "enforce/people/answer.h"
#include "enforce/people/task_stop.h"
#include "event/time_format.h"
#include "report/people/people_report.h"

static const GTimeSpan longest_life = 366 * G_TIME_SPAN_DAY;

static enum status run_approvals(struct output *out, const struct args *args, GError **error)
{
    uint64_t limit = UINT64_MAX;
    g_auto(LogReader) reader = { 0 };
    g_auto(DeniedCalls) calls = { 0 };
    if (!args_number(args, "limit", &limit, error) || !open_log(out, &reader, args, error) ||
        !denied_calls_find(&calls, reader.history, reader.filter, TASKS_UNENDED, g_get_real_time(),
                           error))
        return failure();
    if (waiting_calls_print(out, &calls, limit, args_has(args, "json")) == 0)
        report_nothing_found(out, &reader, args, "no call of a running task waits for an approval");
    return STATUS_OK;
}

static bool open_for_writing(struct log_reader *log, const struct args *args, GError **error)
{
    if (args_has(args, "by") && is_blank(args_text(args, "by")))
        return fail(error, ERROR_USAGE, "--by NAME must say who decides");
    if (is_blank(args_operands(args)[0]))
        return fail(error, ERROR_USAGE, "%s is empty", args_command(args)->operands);
    const struct log_options options = { .folder = args_log_folder(args),
                                         .mode = STORE_WRITE_EXISTING };
    return log_reader_open(log, &options, error);
}

/* Unlike in a filter, a duration counts forward. */
static bool read_expiry(const struct args *args, int64_t *expires, GError **error)
{
    const char *text = args_text(args, "expires");
    const int64_t now = g_get_real_time();
    GTimeSpan life = DEFAULT_APPROVAL_LIFE;
    if (!text || duration_parse(text, &life))
        *expires = now + MIN(life, longest_life + 1);
    else if (!read_time(args, "expires", expires, error))
        return false;
    return (*expires > now && *expires <= now + longest_life) ||
           fail(error, ERROR_USAGE,
                "--expires must be within the coming year; give a duration such as 15min");
}

static enum status answer_call(struct output *out, const struct args *args,
                               struct call_answer answer, GError **error)
{
    answer.request = args_operands(args)[0];
    answer.task = args_text(args, "task");
    answer.tenant = args_text(args, "tenant");
    answer.params = args_text(args, "params");
    answer.author = read_author(args);
    g_auto(LogReader) log = { 0 };
    g_auto(AnsweredCall) answered = { 0 };
    if (!open_for_writing(&log, args, error) ||
        !call_answer_record(&log, &answer, &answered, error))
        return refusal_or_failure(out, error);
    answer_print(out, answered.call, answered.record, args_has(args, "json"));
    return STATUS_OK;
}

static enum status run_allow(struct output *out, const struct args *args, GError **error)
{
    struct call_answer answer = { .decision = DECISION_ALLOW,
                                  .overrules = args_has(args, "overrule") };
    return read_expiry(args, &answer.expires, error) ? answer_call(out, args, answer, error)
                                                     : failure();
}

static enum status run_refuse(struct output *out, const struct args *args, GError **error)
{
    return answer_call(out, args, (struct call_answer){ .decision = DECISION_DENY }, error);
}

static enum status run_stop(struct output *out, const struct args *args, GError **error)
{
    const struct stop_order order = { args_operands(args)[0], args_text(args, "tenant"),
                                      read_author(args) };
    g_auto(LogReader) log = { 0 };
    g_auto(StoppedTasks) stopped = { 0 };
    if (!open_for_writing(&log, args, error) || !task_stop(&log, &order, &stopped, error))
        return refusal_or_failure(out, error);
    stops_print(out, stopped.ends, stopped.earlier_end, args_has(args, "json"));
    return STATUS_OK;
}

static const struct flag listing_flags[] = {
    { "limit", "N", "Print only the N calls that have waited longest", false },
    { 0 },
};

static const struct flag call_flags[] = {
    { "task", "ID", "The call's task, where several have used this request id", false },
    { "params", "DIGEST", "The call's params, where its task has reused the id", false },
    { 0 },
};

static const struct flag person_flags[] = {
    { "tenant", "NAME", "Whose task, where several tenants use the same id", false },
    { "by", "NAME", "Who decides (default: the OS user, whom the record names in any case)",
      false },
    { "why", "TEXT", "The reason, for the log", false },
    { 0 },
};

static const struct flag allow_flags[] = {
    { "expires", "TIME", "When it lapses unused: a duration or a date (default: 1h)", false },
    { "overrule", NULL, "Allow a request that a person has refused", false },
    { 0 },
};

const struct command approvals_command = {
    .name = "approvals",
    .group = GROUP_REVIEW,
    .summary = "List the calls that wait for a person",
    .examples = "aalog approvals\n"
                "aalog approvals --principal alice@example.com --json\n",
    .details = "A call waits once it is denied for want of an approval, until a person answers or\n"
               "its task ends. Its retries are listed with it. Its arguments are not in the log.\n",
    .flags = { listing_flags, filter_flags, json_flags },
    .pages = true,
    .run = run_approvals,
};

const struct command allow_command = {
    .name = "allow",
    .group = GROUP_REVIEW,
    .summary = "Let a call that waits run once",
    .operands = "REQUEST",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog allow call_17 --by bob@example.com\n"
                "aalog allow call_17 --task run-0042 --expires 10min --why 'change 881'\n",
    .details =
        "The agent must then repeat the call with the very same arguments. The id of any of\n"
        "its attempts will do. Exits with 1 if the call does not wait.\n",
    .flags = { call_flags, allow_flags, person_flags, json_flags },
    .run = run_allow,
};

const struct command refuse_command = {
    .name = "refuse",
    .group = GROUP_REVIEW,
    .summary = "Refuse a call that waits, or withdraw its unused approval",
    .operands = "REQUEST",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog refuse call_17 --why 'not before the release'\n",
    .details = "If the agent tries again, it is told that a person refused, and the call is not\n"
               "listed again. Exits with 1 if the call has run, or was refused already.\n",
    .flags = { call_flags, person_flags, json_flags },
    .run = run_refuse,
};

const struct command stop_command = {
    .name = "stop",
    .group = GROUP_REVIEW,
    .summary = "End a task and its child tasks for good",
    .operands = "TASK",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog stop run-0042 --why 'incident 88'\n",
    .details =
        "Every point that enforces then denies the task's calls, even if its conversation is\n"
        "resumed. A call that is already running is not interrupted. Give the whole id.\n",
    .flags = { person_flags, json_flags },
    .run = run_stop,
};
