#include "report/review/decision_report.h"

#include "report/review/review_words.h"

#include <inttypes.h>

static void print_version(struct output *out, const json_t *decision)
{
    if (json_object_get(decision, "to_version"))
        print_line(out, STYLE_PLAIN,
                   "%s is now at version %" PRIu64
                   ". Running tasks keep the version that they have.",
                   text_at(decision, "template"), count_at(decision, "to_version"));
}

void decision_print(struct output *out, const json_t *decision, const char *verb,
                    struct review_options options)
{
    const json_t *change = json_array_get(json_object_get(decision, "changes"), 0);
    const char *grant = text_at(change, "grant");
    print_line(out, STYLE_PLAIN, "%s %s %s: %s %s%s%s", text_at(decision, "by"), verb,
               text_at(change, "proposal"), text_at(change, "type"), grant, *grant ? " of " : "",
               text_at(decision, "template"));
    if (!review_options_equal(options, DEFAULT_REVIEW_OPTIONS))
        print_line(
            out, STYLE_CHANGE,
            "Judged with --min-runs %" PRIu64 " --min-days %" PRIu64 "%s, as the record says.",
            options.min_runs, options.min_days, options.count_unknown ? " --count-unknown" : "");
    print_version(out, decision);
}

void rollback_print(struct output *out, const json_t *decision)
{
    print_line(out, STYLE_PLAIN, "%s restored the content of version %" PRIu64,
               text_at(decision, "by"), count_at(decision, "restored_version"));
    print_version(out, decision);
}
