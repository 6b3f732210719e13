#include "report/admin/prune_report.h"

#include "report/time_format.h"

void prune_warn_of_sinks(struct output *out, json_t *behind, bool forced)
{
    const char *sink = NULL;
    const json_t *next = NULL;
    json_object_foreach(behind, sink, next)
        print_diagnostic(
            out, "%sthe sink %s has not taken the records from #%" JSON_INTEGER_FORMAT " on",
            forced ? "warning: " : "", sink, json_integer_value(next));
}

static void print_kept(struct output *out, uint64_t count, const char *reason)
{
    if (count > 0)
        print_line(out, STYLE_QUIET, "Kept %s %s", format_plural(count, "record").text, reason);
}

void prune_print(struct output *out, const struct pruning *plan, bool dry_run, bool as_json)
{
    const uint64_t total = record_ranges_total(plan->ranges);

    if (as_json) {
        g_autoptr(json_t) result =
            json_pack("{sI sb s{sI sI sI}}", "pruned", (json_int_t)total, "dry_run", dry_run,
                      "kept", "log", (json_int_t)plan->kept_log, "held",
                      (json_int_t)plan->kept_held, "running", (json_int_t)plan->kept_running);
        print_json(out, result);
        return;
    }
    print_line(out, STYLE_PLAIN, "%s %s received before %s", dry_run ? "Would prune" : "Pruned",
               format_plural(total, "record").text, format_time(plan->before).text);
    print_kept(out, plan->kept_held, "under a hold");
    print_kept(out, plan->kept_running, "of running tasks");
    print_kept(out, plan->kept_log, "of the log's own");
}
