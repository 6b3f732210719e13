#include "report/review/decision_report.h"

#include "base/phrase.h"
#include "report/review/review_words.h"
#include "review/decide/proposal_id.h"

#include <inttypes.h>

static void print_version(struct output *out, const json_t *decision)
{
    if (json_object_get(decision, "to_version"))
        print_line(out, STYLE_PLAIN,
                   "%s is now at version %" PRIu64
                   ". Running tasks keep the version that they have.",
                   text_at(decision, "template"), count_at(decision, "to_version"));
}

static void print_change(struct output *out, const json_t *decision, const json_t *change)
{
    const char *type = text_at(decision, "decision");
    const char *grant = text_at(change, "grant");
    print_line(out, STYLE_PLAIN, "%s %s%s %s: %s %s%s%s", text_at(decision, "by"), type,
               g_str_has_suffix(type, "e") ? "d" : "ed", text_at(change, "proposal"),
               text_at(change, "type"), grant, *grant ? " of " : "", text_at(decision, "template"));
}

static void print_options(struct output *out, const json_t *holder)
{
    struct review_options options;
    if (!review_options_from_json(json_object_get(holder, "options"), &options))
        return;
    g_autofree char *flags = review_options_flags(options);
    if (*flags)
        print_line(out, STYLE_CHANGE, "Judged with%s, as the record says.", flags);
}

static void print_attestation(struct output *out, const json_t *decision)
{
    const size_t open = json_array_size(json_object_get(decision, "open_proposals"));
    print_line(out, STYLE_PLAIN, "%s reviewed %s, version %" PRIu64 ", and changed nothing",
               text_at(decision, "by"), text_at(decision, "template"),
               count_at(decision, "from_version"));
    if (open > 0)
        print_line(out, STYLE_CHANGE, "The record says that %s stayed open.",
                   format_plural(open, "proposal").text);
    print_options(out, decision);
}

void decision_print(struct output *out, const json_t *decision)
{
    const json_t *changes = json_object_get(decision, "changes");
    if (json_object_get(decision, "open_proposals")) {
        print_attestation(out, decision);
    } else if (json_object_get(decision, "restored_version")) {
        print_line(out, STYLE_PLAIN, "%s restored the content of version %" PRIu64,
                   text_at(decision, "by"), count_at(decision, "restored_version"));
    } else {
        for (size_t i = 0; i < json_array_size(changes); i++)
            print_change(out, decision, json_array_get(changes, i));
        print_options(out, json_array_get(changes, 0));
    }
    print_version(out, decision);
}
