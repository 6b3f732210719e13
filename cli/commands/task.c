#include "cli/describe.h"
#include "cli/gap_report.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "event/canonical.h"
#include "event/timestamp.h"
#include "query/family.h"
#include "query/timeline.h"

#include <inttypes.h>

enum {
    CANDIDATES_SHOWN = 10,
    INDENT_MAX = 8,
};

static const char *const verdict_names[] = {
    [VERDICT_UNDECIDED] = "undecided",
    [VERDICT_ALLOWED] = "allowed",
    [VERDICT_DENIED] = "denied",
};

static json_t *task_to_json(const struct timeline_task *task)
{
    char started[TIMESTAMP_SIZE];
    char ended[TIMESTAMP_SIZE];
    return json_pack("{ss ss sI ss* ss* ss* ss* ss* so* ss* ss* ss* sI sI sI}", "type", "task",
                     "task", task->id, "depth", (json_int_t)task->depth, "parent_task",
                     task->parent, "tenant", task->tenant, "principal", task->principal, "actor",
                     task->actor, "template", task->template, "template_version",
                     task->template_version < 0 ? NULL : json_integer(task->template_version),
                     "started", task->has_start ? timestamp_format(task->started, started) : NULL,
                     "ended", task->has_end ? timestamp_format(task->ended, ended) : NULL,
                     "outcome", field_choice_name(FIELD_OUTCOME, task->outcome), "allowed",
                     (json_int_t)task->allowed, "denied", (json_int_t)task->denied, "undecided",
                     (json_int_t)task->undecided);
}

static json_t *step_to_json(const struct step *step)
{
    struct event record;
    step_record(step, &record);
    json_t *line = json_pack("{ss}", "type", step->is_action ? "action" : "event");
    FOR_EACH_FIELD(id, record.present)
        json_object_set_new(line, fields[id].name, value_to_json(id, record.values[id]));
    if (!step->is_action)
        return line;
    json_t *components = json_array();
    g_auto(GStrv) names = describe_components(step->components);
    for (char **name = names; *name; name++)
        json_array_append_new(components, json_string(*name));
    json_t *indexes = json_array();
    for (size_t i = 0; i < step->index_count; i++)
        json_array_append_new(indexes, json_integer((json_int_t)step->indexes[i]));
    json_object_set_new(line, "verdict", json_string(verdict_names[step->verdict]));
    json_object_set_new(line, "components", components);
    json_object_set_new(line, "indexes", indexes);
    return line;
}

static void print_as_json(const struct timeline *timeline, const GPtrArray *gaps)
{
    for (guint i = 0; i < timeline->tasks->len; i++) {
        g_autoptr(json_t) line = task_to_json(timeline->tasks->pdata[i]);
        if (i == 0)
            json_object_set_new(line, "gaps", gaps_to_json(gaps));
        print_json(line);
    }
    for (guint i = 0; i < timeline->steps->len && !output_failed(); i++) {
        g_autoptr(json_t) line = step_to_json(timeline->steps->pdata[i]);
        print_json(line);
    }
}

static const char *ending(const struct timeline_task *task)
{
    if (!task->has_end)
        return "not ended";
    return task->outcome ? field_choice_name(FIELD_OUTCOME, task->outcome) : "ended";
}

static void print_tasks(const GPtrArray *tasks)
{
    g_autoptr(Table) table = TABLE("TASK", "TENANT", "PRINCIPAL", "ACTOR", "TEMPLATE", "STARTED",
                                   "OUTCOME", ">ALLOWED", ">DENIED");
    for (guint i = 0; i < tasks->len; i++) {
        const struct timeline_task *task = tasks->pdata[i];
        g_autofree char *name =
            g_strdup_printf("%*s%s", 2 * (int)MIN(task->depth, INDENT_MAX), "", task->id);
        g_autoptr(GString) template = g_string_new(task->template);
        if (task->template && task->template_version >= 0)
            g_string_append_printf(template, " v%" PRId64, task->template_version);
        const struct phrase started = format_time(task->started);
        TABLE_ADD(table, STYLE_PLAIN, name, task->tenant, task->principal, task->actor,
                  template->str, task->has_start ? started.text : "unknown", ending(task),
                  format_count(task->allowed).text, format_count(task->denied).text);
        if (table_rows(table) == PAGE_ROWS)
            table_print(table);
    }
    table_print(table);
}

static void print_steps(const struct timeline *timeline)
{
    g_autoptr(Table) table =
        TABLE("TIME", "TASK", "COMPONENT", "WHAT", "OPERATION", "RESULT", "DETAIL");
    for (guint i = 0; i < timeline->steps->len && !output_failed(); i++) {
        const struct step *step = timeline->steps->pdata[i];
        struct event record;
        step_record(step, &record);
        g_auto(Description) words = describe_record(&record);
        g_auto(GStrv) names = describe_components(step->components);
        g_autofree char *components = g_strjoinv("+", names);
        const bool undecided = step->is_action && step->verdict == VERDICT_UNDECIDED;
        TABLE_ADD(table, words.style, format_time(step->time).text,
                  timeline->tasks->len > 1 ? step->task->id : NULL, components, words.what,
                  event_text(&record, FIELD_OPERATION),
                  undecided ? verdict_names[step->verdict] : words.result, words.detail);
        if (table_rows(table) == PAGE_ROWS)
            table_print(table);
    }
    table_print(table);
}

static void refuse_unknown(const struct reading *reading, const char *typed, GError **error)
{
    fail(error, ERROR_USAGE, "no task is or starts with \"%s\"%s: searched %s in %s", typed,
         filter_fields(reading->filter) ? " in that tenant" : "",
         format_plural(snapshot_size(reading->snapshot), "record").text,
         store_folder(reading->store));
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

static bool find_timeline(const struct reading *reading, const char *operand,
                          struct timeline *timeline, GError **error)
{
    g_autofree char *typed = redactor_clean(reading->redactor, FIELD_TASK, operand);
    g_autoptr(GPtrArray) candidates =
        family_candidates(reading->history, reading->filter, typed, CANDIDATES_SHOWN + 1, error);
    if (!candidates)
        return false;
    if (candidates->len > 1) {
        refuse_ambiguous(typed, candidates, error);
        return false;
    }
    if (candidates->len == 1 &&
        !timeline_compute(timeline, reading->history, candidates->pdata[0], reading->filter, error))
        return false;
    if (candidates->len == 0 || timeline->tasks->len == 0) {
        refuse_unknown(reading, typed, error);
        return false;
    }
    return check_one_tenant(timeline->tasks, error);
}

static GPtrArray *gaps_of_timeline(const struct gaps *gaps, const struct timeline *timeline)
{
    const struct timeline_task *root = timeline->tasks->pdata[0];
    struct period period = root->period;
    for (guint i = 1; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        period.since = MIN(period.since, task->period.since);
        period.until = MAX(period.until, task->period.until);
    }
    return gaps_during(gaps, period, root->tenant);
}

static enum status run_task(const struct args *args, GError **error)
{
    g_auto(Reading) reading = { 0 };
    g_auto(Timeline) timeline = { 0 };
    if (!reading_open(&reading, args, error) ||
        !find_timeline(&reading, args_operands(args)[0], &timeline, error))
        return failure();
    g_autoptr(Gaps) gaps = gaps_load(reading.source, error);
    if (!gaps)
        return failure();
    g_autoptr(GPtrArray) touching = gaps_of_timeline(gaps, &timeline);
    if (args_has(args, "json")) {
        print_as_json(&timeline, touching);
    } else {
        print_tasks(timeline.tasks);
        print_line(STYLE_PLAIN, "%s", "");
        print_steps(&timeline);
        if (touching->len > 0) {
            print_line(STYLE_PLAIN, "%s", "");
            print_line(STYLE_HEADING, "Coverage gaps while it ran");
            gaps_print(touching);
        }
    }
    return STATUS_OK;
}

static const struct flag task_flags[] = {
    { "tenant", "NAME", "Whose task, where several tenants use the same id", true },
    { 0 },
};

COMMAND(task) = {
    .name = "task",
    .group = GROUP_INVESTIGATE,
    .summary = "Show one task and its children as a timeline",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog task run-0042\n"
                "aalog task 7f3a --json\n",
    .details = "The start of an id will do, if only one task has it. What several components\n"
               "report of one request is one row.\n",
    .flags = { task_flags, json_flags },
    .run = run_task,
};
