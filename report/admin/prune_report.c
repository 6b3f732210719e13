#include "report/admin/prune_report.h"

#include "event/time_format.h"
#include "event/timestamp.h"

static const struct {
    const char *key, *words;
} reasons[KEPT_REASON_COUNT] = {
    [KEPT_LOG] = { "log", "of the log's own" },
    [KEPT_HELD] = { "held", "under a hold" },
    [KEPT_RUNNING] = { "running", "of running tasks" },
    [KEPT_MINIMUM] = { NULL, "within the minimum retention" },
    [KEPT_MISDATED] = { "misdated", "received while the clock was behind" },
    [KEPT_DOUBTED] = { NULL, "whose age is in doubt" },
    [KEPT_UNSENT] = { "unsent", "not yet delivered" },
    [KEPT_ATTRIBUTING] = { "attributing", "to say whose the remaining ones are" },
};

static uint64_t total_of(const struct prune_result *result)
{
    return result->done ? record_ranges_total(result->plan.ranges) : 0;
}

static void explain_sinks(struct output *out, const struct prune_result *result, bool forced)
{
    const char *sink = NULL;
    const json_t *next = NULL;
    const char *level = forced ? "warning: " : "";
    json_object_foreach(result->sinks_behind, sink, next) {
        const char *fault = json_text_at(result->unreadable, sink);
        if (fault)
            print_diagnostic(out, "%swhat a sink has taken is unknown: %s", level, fault);
        else
            print_diagnostic(
                out, "%sthe sink %s has not taken the records from #%" JSON_INTEGER_FORMAT " on",
                level, sink, json_integer_value(next));
    }
    if (!forced && json_object_size(result->sinks_behind) > 0)
        print_diagnostic(out, "nothing was pruned: forward those records first, or use --force");
}

static void explain_minimum(struct output *out, const struct pruning *plan, const char *place,
                            GTimeSpan minimum)
{
    const bool is_doubted = plan->minimum_doubted.to > plan->minimum_doubted.from;
    g_autofree char *doubt = is_doubted ? clock_jump_describe(plan->minimum_doubted) : NULL;
    if (doubt)
        print_diagnostic(out, "%s", doubt);
    print_diagnostic(out,
                     "nothing was pruned from the %s: %s %s younger than the minimum retention of "
                     "%s, which no flag lifts",
                     place, format_plural(plan->kept[KEPT_MINIMUM], "record").text,
                     doubt ? "may be" : "would go while",
                     format_seconds(minimum / G_TIME_SPAN_SECOND).text);
}

static void explain(struct output *out, const struct prune_result *result, const char *place,
                    const struct prune_request *request)
{
    if (result->plan.kept[KEPT_MINIMUM] > 0) {
        explain_minimum(out, &result->plan, place, request->minimum);
        return;
    }
    explain_sinks(out, result, request->force);
    if (result->plan.kept[KEPT_DOUBTED] > 0) {
        char before[TIMESTAMP_SIZE];
        g_autofree char *doubt = clock_jump_describe(result->plan.doubted);
        print_diagnostic(out, "%s", doubt);
        print_diagnostic(out,
                         "nothing was pruned from the %s, since %s may be too young. If it is now "
                         "really %s, write --before %.19sZ",
                         place, format_plural(result->plan.kept[KEPT_DOUBTED], "record").text,
                         format_time(g_get_real_time()).text,
                         timestamp_format(result->plan.before, before));
    }
    if (result->not_shrunk)
        print_diagnostic(out, "warning: the disk has no room for a copy of the log, so its free "
                              "pages hold the pruned records until new ones reuse them");
    if (result->erasure_unfinished)
        print_diagnostic(out, "warning: the file's free pages still hold erased records; make room "
                              "for a copy of the log, and run that erase again");
}

static void print_for_people(struct output *out, const struct prune_result *result,
                             const char *where, bool dry_run)
{
    const struct pruning *plan = &result->plan;
    if (!result->done)
        return;
    print_line(out, STYLE_PLAIN, "%s %s received before %s%s", dry_run ? "Would prune" : "Pruned",
               format_plural(total_of(result), "record").text, format_time(plan->before).text,
               where);
    for (size_t i = 0; i < KEPT_REASON_COUNT; i++)
        if (plan->kept[i] > 0)
            print_line(out, STYLE_QUIET, "Kept %s %s%s",
                       format_plural(plan->kept[i], "record").text, reasons[i].words,
                       i == KEPT_RUNNING ? "; \"aalog task-end\" ends one that was abandoned" : "");
}

static json_t *result_to_json(const struct prune_result *result, bool dry_run)
{
    json_t *kept = json_object();
    for (size_t i = 0; i < KEPT_REASON_COUNT; i++)
        if (reasons[i].key && (i <= KEPT_RUNNING || result->plan.kept[i] > 0))
            json_object_set_new(kept, reasons[i].key,
                                json_integer((json_int_t)result->plan.kept[i]));
    return json_pack("{sI sb so}", "pruned", (json_int_t)total_of(result), "dry_run", dry_run,
                     "kept", kept);
}

void prune_print(struct output *out, const struct folder_prune *pruned,
                 const struct prune_request *request, bool as_json)
{
    const struct prune_result *log = &pruned->log, *outbox = &pruned->outbox;
    const struct prune_result *first = log->done || log->refused ? log : outbox;
    explain(out, log, "log", request);
    explain(out, outbox, "outbox", request);
    if (!as_json) {
        print_for_people(out, log, "", request->dry_run);
        print_for_people(out, outbox, " from the harness's outbox", request->dry_run);
        if (pruned->has_spool)
            print_line(out, STYLE_QUIET,
                       "The shipper's spool keeps only what it has yet to deliver.");
    } else if (!first->refused) {
        g_autoptr(json_t) whole = result_to_json(first, request->dry_run);
        if (outbox->done)
            json_object_set_new(whole, "outbox", result_to_json(outbox, request->dry_run));
        print_json(out, whole);
    }
}

char *prune_describe_removed(const struct prune_result *result)
{
    if (total_of(result) == 0)
        return NULL;
    GString *line = g_string_new(NULL);
    g_string_printf(line, "retention pruned %s received before %s",
                    format_plural(total_of(result), "record").text,
                    format_time(result->plan.before).text);
    for (size_t i = KEPT_HELD; i < KEPT_REASON_COUNT; i++)
        if (result->plan.kept[i] > 0)
            g_string_append_printf(line, "; kept %s %s", format_count(result->plan.kept[i]).text,
                                   reasons[i].words);
    return g_string_free(line, false);
}

char *prune_describe_obstacles(const struct prune_result *result)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (result->plan.kept[KEPT_DOUBTED] > 0) {
        g_autofree char *doubt = clock_jump_describe(result->plan.doubted);
        g_string_append_printf(line, "; %s", doubt);
    }
    if (result->plan.kept[KEPT_MISDATED] > 0)
        g_string_append(line, "; some records were received while the clock was behind, and their "
                              "age counts from when it was right again");
    const char *sink = NULL;
    const json_t *next = NULL;
    json_object_foreach(result->sinks_behind, sink, next) {
        const char *fault = json_text_at(result->unreadable, sink);
        if (fault)
            g_string_append_printf(line, "; %s", fault);
        else
            g_string_append_printf(line, "; the sink %s has yet to take some of them", sink);
    }
    return line->len > 0 ? g_strconcat("retention keeps old records:", line->str + 1, NULL) : NULL;
}
