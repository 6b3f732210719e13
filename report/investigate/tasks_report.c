#include "report/investigate/tasks_report.h"

#include "event/time_format.h"
#include "policy/task_state.h"
#include "query/attribution/claimed.h"
#include "report/describe.h"
#include "report/failure_words.h"
#include "report/json_values.h"

static void print_as_json(struct output *out, const struct run *run, const struct event *task,
                          const struct access_count *count)
{
    g_autoptr(json_t) row = fields_to_json(task, TASK_ROW_FIELDS | FIELD_BIT(FIELD_OUTCOME));
    json_object_set_new(row, run->start ? "start" : "first_seen", time_to_json(event_time(task)));
    if (run->end)
        json_object_set_new(row, "end", time_to_json(event_time(run->end)));
    if (end_stopped_by(run->end))
        json_object_set_new(row, STOPPED_BY_ATTR, json_string(end_stopped_by(run->end)));
    print_json(out, access_count_to_json(row, count));
}

static void add_row(struct text_table *table, const struct run *run, const struct event *task,
                    const struct access_count *count)
{
    const char *outcome = run->end ? "unknown" : "no end";
    if (event_has(task, FIELD_OUTCOME))
        outcome = event_choice(task, FIELD_OUTCOME);
    g_autofree char *stopped = g_strconcat("STOPPED by ", end_stopped_by(run->end), NULL);
    if (end_stopped_by(run->end))
        outcome = stopped;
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
                   format_count(count->denied).text, format_count_if_any(count->undecided).text,
                   format_count_if_any(count->caveats.opaque).text,
                   format_count_if_any(count->caveats.imported).text);
    if (text_table_rows(table) == PAGE_ROWS)
        text_table_print(table);
}

bool task_printer_add(const struct task_row *row, void *context)
{
    struct task_printer *printer = context;
    struct output *out = printer->out;
    if (!printer->as_json && !printer->table)
        printer->table = TEXT_TABLE(out, "START", "TASK", "PARENT", "TENANT", "PRINCIPAL", "ACTOR",
                                    "TEMPLATE", "OUTCOME", ">READS", ">CHANGES", ">OTHER",
                                    ">DENIED", ">UNDECIDED", ">OPAQUE", ">IMPORTED");
    if (printer->as_json)
        print_as_json(out, row->run, &row->task, &row->count);
    else
        add_row(printer->table, row->run, &row->task, &row->count);
    return ++printer->printed < printer->limit && !output_failed(out);
}

void task_printer_finish(struct task_printer *printer)
{
    if (printer->table)
        text_table_print(printer->table);
}

void task_printer_clear(struct task_printer *printer)
{
    g_clear_pointer(&printer->table, text_table_free);
}
