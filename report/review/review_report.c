#include "report/review/review_report.h"

#include "base/phrase.h"
#include "report/review/review_words.h"
#include "report/text_table.h"
#include "review/review.h"

enum {
    ROWS_SHOWN = 3, /* for each reason */
    INDENT = 4,
};

static void print_heading(struct output *out, const json_t *result)
{
    const char *owner = text_at(result, "owner");
    g_autofree char *runs = words_runs(json_object_get(result, "runs"));
    print_line(out, STYLE_HEADING, "%s, version %" G_GUINT64_FORMAT "%s%s",
               text_at(result, "template"), count_at(result, "version"),
               *owner ? ", owned by " : "", owner);
    const bool is_quiet = json_array_size(json_object_get(result, "proposals")) == 0;
    print_line(out, STYLE_PLAIN, "%s%s", runs, is_quiet ? ". Nothing to propose." : "");
    const json_t *warnings = json_object_get(result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        print_line(out, STYLE_DENIED, "warning: %s", text_at(warning, "message"));
        print_line(out, STYLE_PLAIN, "%*s%s", INDENT, "", text_at(warning, "command"));
    }
}

static void print_side(struct output *out, enum style style, char sign, const json_t *grant)
{
    if (!grant)
        return;
    g_autofree char *words = words_grant(grant);
    print_line(out, style, "%*s%c %s", INDENT, "", sign, words);
}

static void print_proposal(struct output *out, const json_t *proposal)
{
    g_autofree char *evidence = words_evidence(proposal);
    g_autofree char *records = words_records(out, proposal);
    print_line(out, STYLE_PLAIN, "%s  %s %s", text_at(proposal, "id"), text_at(proposal, "type"),
               text_at(proposal, "grant"));
    print_side(out, STYLE_GOOD, '-', proposal_side(proposal, "before"));
    print_side(out, STYLE_CHANGE, '+', proposal_side(proposal, "after"));
    print_line(out, STYLE_QUIET, "%*s%s Records %s", INDENT, "", evidence, records);
    if (json_array_size(json_object_get(proposal, "needs")) > 0)
        print_line(out, STYLE_DENIED, "%*sneeds the resource owner's consent", INDENT, "");
    g_auto(GStrv) commands = words_commands(proposal);
    for (char **command = commands; *command; command++)
        print_line(out, STYLE_PLAIN, "%*s%s", INDENT, "", *command);
}

static void add_group(struct text_table *table, const char *reason, const json_t *changes)
{
    const size_t count = json_array_size(changes);
    for (size_t i = 0; i < MIN(count, ROWS_SHOWN); i++) {
        const json_t *change = json_array_get(changes, i);
        g_autofree char *request = words_request(change);
        g_autofree char *frequency = words_frequency(change);
        TEXT_TABLE_ADD(table, STYLE_PLAIN, reason, request,
                       *frequency ? frequency : text_at(change, "detail"));
    }
    if (count <= ROWS_SHOWN)
        return;
    g_autofree char *rest =
        g_strdup_printf("and %s more, which --json lists", format_count(count - ROWS_SHOWN).text);
    TEXT_TABLE_ADD(table, STYLE_QUIET, reason, rest, NULL);
}

static void review_print(struct output *out, const struct review *review)
{
    g_autoptr(json_t) result = review_json(review);
    print_heading(out, result);
    const json_t *proposals = json_object_get(result, "proposals");
    for (size_t i = 0; i < json_array_size(proposals); i++)
        print_proposal(out, json_array_get(proposals, i));

    g_autoptr(TextTable) table = TEXT_TABLE(out, "WITHHELD", "CHANGE", "DETAIL");
    g_autoptr(json_t) groups = withheld_by_reason(result);
    const char *reason;
    json_t *changes;
    json_object_foreach(groups, reason, changes)
        add_group(table, reason, changes);
    text_table_print(table);

    g_autoptr(TextTable) friction = TEXT_TABLE(out, "HELD BACK BY", "REQUEST", "DETAIL");
    add_group(friction, "ratchet", json_object_get(result, "friction"));
    text_table_print(friction);
}

void reviews_print(struct output *out, const GPtrArray *reviews, bool as_json)
{
    for (guint i = 0; i < reviews->len; i++) {
        if (as_json) {
            g_autoptr(json_t) result = review_json(reviews->pdata[i]);
            print_json(out, result);
            continue;
        }
        if (i > 0)
            print_blank_line(out);
        review_print(out, reviews->pdata[i]);
    }
}
