#include "cli/intake_report.h"

#include "base/hash_table.h"
#include "base/phrase.h"
#include "cli/stop_request.h"
#include "report/output.h"

#include <inttypes.h>

enum {
    REFUSALS_SHOWN = 100,
    UNKNOWN_KEYS_SHOWN = 100,
};

static void pass_batch_on(struct batch *batch, void *context)
{
    const struct intake_report *report = context;
    input_position_advance(&report->position, batch);
    report->take_batch(batch, report->owner);
}

static void count_refusal(uint64_t line G_GNUC_UNUSED, void *context)
{
    struct intake_report *report = context;
    report->rejected++;
}

static void report_refusal(uint64_t line, const char *cause, void *context)
{
    struct intake_report *report = context;
    report->rejected++;
    if (report->shown == REFUSALS_SHOWN) {
        report->hidden++;
        return;
    }
    report->shown++;
    progress_hide(&report->progress);
    print_diagnostic(report->out, "%s:%" PRIu64 ": %s", report->position.name,
                     report->position.lines_before + line, cause);
}

static void warn_of_key(uint64_t line, const char *name, void *context)
{
    struct intake_report *report = context;
    if (!report->unknown_keys)
        report->unknown_keys = string_map_new(g_free, NULL);
    if (g_hash_table_size(report->unknown_keys) == UNKNOWN_KEYS_SHOWN ||
        g_hash_table_contains(report->unknown_keys, name))
        return;
    g_hash_table_add(report->unknown_keys, g_strdup(name));
    progress_hide(&report->progress);
    print_diagnostic(report->out,
                     "%s:%" PRIu64 ": warning: unknown key \"%s\"; its values are dropped",
                     report->position.name, report->position.lines_before + line, name);
    if (g_hash_table_size(report->unknown_keys) == UNKNOWN_KEYS_SHOWN)
        print_diagnostic(report->out, "warning: any further unknown keys are not shown");
}

static void count_skipped(uint64_t line G_GNUC_UNUSED, void *context)
{
    struct intake_report *report = context;
    report->skipped++;
}

const struct intake_listener intake_report_listener = {
    .batch_ready = pass_batch_on,
    .refused = report_refusal,
    .refused_again = count_refusal,
    .unknown_key = warn_of_key,
    .skipped = count_skipped,
};

/* Says how many refusals were not shown, and starts to show them again. */
static void intake_report_summarise(struct intake_report *report)
{
    progress_hide(&report->progress);
    if (report->hidden > 0)
        print_diagnostic(report->out, "and %s, not shown",
                         format_plural(report->hidden, "more refusal").text);
    report->shown = report->hidden = 0;
}

void intake_report_finish(struct intake_report *report)
{
    intake_report_summarise(report);
    g_clear_pointer(&report->unknown_keys, g_hash_table_unref);
}

void intake_report_notice(const char *message, void *context)
{
    const struct intake_report *report = context;
    print_diagnostic(report->out, "%s", message);
}

static void summarise_and_wait(void *report)
{
    intake_report_summarise(report);
    stop_request_wait(FOLLOW_POLL_MILLISECONDS);
}

struct follow_control intake_report_control(struct intake_report *report)
{
    return (struct follow_control){ stop_requested, summarise_and_wait, report };
}
