#include "review/simulate/simulate.h"

#include "cli/log_flags.h"
#include "cli/template_input.h"
#include "report/text_table.h"

#include <inttypes.h>

static void print_differences(const struct differences *differences)
{
    g_autoptr(TextTable) table = TEXT_TABLE(">ACTIONS", "OPERATION", "EFFECT", "RESOURCE",
                                            "RECIPIENT", "CAUSE", "FIRST TASK", ">RECORD");
    uint64_t unlisted = differences->actions;
    for (size_t i = 0; i < differences->count; i++) {
        const struct difference *one = &differences->first[i];
        g_autofree char *record = g_strdup_printf("%" PRIu64, one->record);
        TEXT_TABLE_ADD(table, STYLE_PLAIN, format_count(one->actions).text, one->operation,
                       one->effect, one->resource, one->recipient, one->cause, one->task, record);
        unlisted -= one->actions;
    }
    text_table_print(table);
    if (unlisted > 0)
        print_line(STYLE_QUIET, "and %s", format_plural(unlisted, "other action").text);
}

static void print_simulation(const struct template *draft, const struct simulation *result)
{
    print_line(STYLE_HEADING, "%s, version %" PRId64 ", replayed on %s", draft->name,
               draft->version, format_plural(result->runs, "run").text);
    print_line(result->broken_runs ? STYLE_DENIED : STYLE_GOOD, "%s of %s would break",
               format_count(result->broken_runs).text,
               format_plural(result->successful_runs, "successful run").text);
    print_differences(&result->broken);
    if (result->uncertain_runs > 0)
        print_line(STYLE_QUIET, "In %s, the log cannot tell whether an unchanged grant matches",
                   format_plural(result->uncertain_runs, "run").text);
    print_line(result->newly_allowed.actions ? STYLE_CHANGE : STYLE_PLAIN, "%s would pass",
               format_plural(result->newly_allowed.actions, "denied action").text);
    print_differences(&result->newly_allowed);
}

static enum visit note_named(struct event *record, void *found, GError **error G_GNUC_UNUSED)
{
    *(bool *)found =
        event_component(record) != COMPONENT_MODEL && event_component(record) != COMPONENT_LOG;
    return *(bool *)found ? VISIT_STOP : VISIT_NEXT;
}

/* Filters narrow the runs of the draft's name. They alone select when they name templates, or when
 * the draft is the first under its name. */
static bool filters_select_alone(const struct log_reader *reader, const char *name, bool *alone,
                                 GError **error)
{
    const field_set filtered = filter_fields(reader->filter);
    *alone = (filtered & FIELD_BIT(FIELD_TEMPLATE)) != 0;
    if (*alone || !filtered)
        return true;
    g_autoptr(Filter) named = filter_new();
    filter_add_exact(named, FIELD_TEMPLATE, name);
    bool found = false;
    if (!history_scan(reader->history, named, FIELD_BIT(FIELD_COMPONENT), note_named, &found,
                      error))
        return false;
    *alone = !found;
    return true;
}

static enum status run_simulate(const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    g_autoptr(Template) draft = template_read(args, args_operands(args)[0], error);
    bool alone = false;
    if (!draft || !log_reader_open(&reader, args, error) ||
        !filters_select_alone(&reader, draft->name, &alone, error))
        return failure();
    g_autoptr(Registry) registry = registry_load(reader.source, error);
    if (!registry)
        return failure();
    g_autoptr(Simulator) simulator = simulator_new(registry);
    const struct simulation *result = simulator_add_draft(simulator, draft, alone);
    if (!simulator_run(simulator, reader.history,
                       filter_fields(reader.filter) ? reader.filter : NULL, error))
        return failure();

    g_autoptr(json_t) row = simulation_json(result);
    if (args_has(args, "json"))
        print_json(row);
    else
        print_simulation(draft, result);
    if (result->runs == 0)
        log_reader_report_nothing(&reader, args, alone ? "no runs" : "no runs of this template");
    return result->broken_runs > 0 ? STATUS_FINDING : STATUS_OK;
}

const struct command simulate_command = {
    .name = "simulate",
    .group = GROUP_REVIEW,
    .summary = "Replay past runs against a draft of a template",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog simulate draft.json\n"
                "aalog simulate draft.json --since 30d --json\n",
    .details = "Shows which successful runs would break, and which denials would pass. The status\n"
               "is 1 if a run would break. Filters narrow the runs of the draft's name; they\n"
               "alone select with --template, or when no run has that name.\n",
    .flags = { filter_flags, json_flags },
    .pages = true,
    .run = run_simulate,
};
