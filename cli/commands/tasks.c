#include "cli/log_flags.h"
#include "query/attribution/claimed.h"
#include "query/coverage/answer_gaps.h"
#include "report/describe.h"
#include "report/failure_words.h"
#include "report/gap_report.h"
#include "report/json_values.h"
#include "report/text_table.h"

#define TASK_FIELDS                                                                    \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_TENANT) |  \
     FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_TEMPLATE) | \
     FIELD_BIT(FIELD_TEMPLATE_VERSION))

struct listing {
    const struct filter *filter, *outcomes;
    struct text_table *table; /* NULL for JSON */
    uint64_t limit, listed;
    struct truncations *truncations;
};

/* A task as one record, with its earliest `time` if it has no start, and its end's `outcome`. */
static struct event summarise(const struct run *run)
{
    struct event task = run->start ? *run->start : (struct event){ 0 };
    task.present &= TASK_FIELDS | FIELD_BIT(FIELD_TIME);
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (event_component(record) == COMPONENT_MODEL)
            continue;
        FOR_EACH_FIELD(id, TASK_FIELDS & record->present & ~task.present)
            event_set(&task, id, record->values[id]);
        if (!run->start &&
            (!event_has(&task, FIELD_TIME) || event_time(record) < event_time(&task)))
            event_set_number(&task, FIELD_TIME, event_time(record));
    }
    if (run->end && event_has(run->end, FIELD_OUTCOME))
        event_set(&task, FIELD_OUTCOME, run->end->values[FIELD_OUTCOME]);
    return task;
}

/* The model's word alone makes no task, and selects none. */
static bool is_selected(const struct run *run, const struct filter *filter)
{
    for (size_t i = 0; i < run->record_count; i++)
        if (event_component(run->records[i]) != COMPONENT_MODEL &&
            filter_matches(filter, run->records[i]))
            return true;
    return false;
}

static void print_as_json(const struct run *run, const struct event *task,
                          const struct access_count *count)
{
    g_autoptr(json_t) row = fields_to_json(task, TASK_FIELDS | FIELD_BIT(FIELD_OUTCOME));
    json_object_set_new(row, run->start ? "start" : "first_seen", time_to_json(event_time(task)));
    if (run->end)
        json_object_set_new(row, "end", time_to_json(event_time(run->end)));
    print_json(access_count_to_json(row, count));
}

static void add_row(struct text_table *table, const struct run *run, const struct event *task,
                    const struct access_count *count)
{
    const char *outcome = run->end ? "unknown" : "no end";
    if (event_has(task, FIELD_OUTCOME))
        outcome = event_choice(task, FIELD_OUTCOME);
    g_autofree char *start =
        g_strconcat(format_time(event_time(task)).text, run->start ? "" : " (first seen)", NULL);
    g_autofree char *principal =
        describe_principal(event_text(task, FIELD_PRINCIPAL), run_principal_is_claimed(run));
    TEXT_TABLE_ADD(table, count->denied > 0 ? STYLE_DENIED : STYLE_PLAIN, start, run->id,
                   event_text(task, FIELD_PARENT_TASK), event_text(task, FIELD_TENANT), principal,
                   event_text(task, FIELD_ACTOR), event_text(task, FIELD_TEMPLATE), outcome,
                   with_failures(format_count(count->reads), count->failed_reads).text,
                   with_failures(format_count(count->changes), count->failed_changes).text,
                   with_failures(format_count(count->other), count->failed_other).text,
                   format_count(count->denied).text, format_count_if_any(count->undecided).text);
    if (text_table_rows(table) == PAGE_ROWS)
        text_table_print(table);
}

static enum visit list_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct listing *listing = context;
    if (!run->id || !is_selected(run, listing->filter))
        return VISIT_NEXT;
    const struct event task = summarise(run);
    if (!filter_matches(listing->outcomes, &task))
        return VISIT_NEXT;
    truncations_note(listing->truncations, run);
    struct access_count count = { 0 };
    for (size_t i = 0; i < run->action_count; i++)
        access_count_add(&count, &run->actions[i]);
    if (listing->table)
        add_row(listing->table, run, &task, &count);
    else
        print_as_json(run, &task, &count);
    return ++listing->listed == listing->limit || output_failed() ? VISIT_STOP : VISIT_NEXT;
}

static enum status run_tasks(const struct args *args, GError **error)
{
    uint64_t limit = UINT64_MAX;
    g_auto(LogReader) reader = { 0 };
    if (!args_number(args, "limit", &limit, error) || !log_reader_open(&reader, args, error))
        return failure();
    if (limit == 0)
        return STATUS_OK;
    g_autoptr(Filter) outcomes = filter_split_off(reader.filter, FIELD_OUTCOME);
    g_autoptr(TextTable) table =
        TEXT_TABLE("START", "TASK", "PARENT", "TENANT", "PRINCIPAL", "ACTOR", "TEMPLATE", "OUTCOME",
                   ">READS", ">CHANGES", ">OTHER", ">DENIED", ">UNDECIDED");
    g_auto(Truncations) truncations = { 0 };
    struct listing listing = { reader.filter, outcomes, args_has(args, "json") ? NULL : table,
                               limit,         0,        &truncations };
    if (!history_runs(reader.history, reader.filter,
                      TASK_FIELDS | VOLUME_FIELDS | FIELD_BIT(FIELD_CLAIMED), list_run, &listing,
                      error))
        return failure();
    text_table_print(table);
    if (listing.listed == 0)
        log_reader_report_nothing(&reader, args, "no tasks");
    g_auto(AnswerGaps) gaps = { 0 };
    if (!answer_gaps_load(&gaps, &reader, args, reader.filter, FIELD_BIT(FIELD_TENANT), error))
        return failure();
    answer_gaps_add(&gaps, &truncations);
    gaps_warn(gaps.list);
    return STATUS_OK;
}

static const struct flag tasks_flags[] = {
    { "limit", "N", "Print only the first N tasks", false },
    { 0 },
};

const struct command tasks_command = {
    .name = "tasks",
    .group = GROUP_INVESTIGATE,
    .summary = "List runs with their outcomes and counts",
    .examples = "aalog tasks --principal alice@example.com --since yesterday\n"
                "aalog tasks --template nightly-reconciliation --outcome failure\n"
                "aalog tasks --decision deny --limit 20 --json\n",
    .details = "A task is listed when one of its records matches, and is counted whole.\n"
               "Here --outcome is the task's own. Tasks come in the order of their last records.\n",
    .flags = { tasks_flags, filter_flags, cluster_flags, expectation_flags, json_flags },
    .run = run_tasks,
};
