/* Text that is not ours stands only in code spans and fences, where nothing is markup. */
#include "report/review/review_markdown.h"

#include "report/output.h"
#include "report/review/review_words.h"

enum {
    BYTES_ALLOWED = 65000, /* GitHub takes 65,536 characters; the rest is for the closing note */
    ROWS_SHOWN = 10,
    SPAN_CHARACTERS = 300,
};

/* Without line ends and backticks, a text can close neither a span nor a fence. */
static void add_literal(GString *out, const char *text)
{
    g_autofree char *visible = escape_for_people(text);
    for (const char *at = visible; *at; at++)
        if (*at == '`')
            g_string_append(out, "\\x60");
        else
            g_string_append_c(out, *at);
}

static void add_span(GString *out, const char *before, const char *text, const char *after)
{
    const bool is_long = g_utf8_strlen(text, -1) > SPAN_CHARACTERS;
    g_autofree char *start = is_long ? g_utf8_substring(text, 0, SPAN_CHARACTERS) : NULL;
    g_string_append_printf(out, "%s`%s", before, *text ? "" : " ");
    add_literal(out, is_long ? start : text);
    g_string_append_printf(out, "`%s%s", is_long ? " (cut short)" : "", after);
}

static void add_side(GString *out, const char *sign, const json_t *grant)
{
    if (!grant)
        return;
    g_autofree char *words = words_grant(grant);
    add_literal(g_string_append(out, sign), words);
    g_string_append_c(out, '\n');
}

static void add_proposal(GString *out, const json_t *proposal)
{
    g_string_append_printf(out, "### %s", text_at(proposal, "type"));
    add_span(out, " ", text_at(proposal, "grant"), "\n\n```diff\n");
    add_side(out, "- ", proposal_side(proposal, "before"));
    add_side(out, "+ ", proposal_side(proposal, "after"));
    g_autofree char *evidence = words_evidence(proposal);
    g_autofree char *records = words_records(proposal);
    g_string_append_printf(out, "```\n\n%s Records %s\n\n", evidence, records);
    if (json_array_size(json_object_get(proposal, "needs")) > 0)
        g_string_append(out, "**The resource's owner must support this first.**\n\n");
    g_string_append(out, "```sh\n");
    g_auto(GStrv) commands = words_commands(proposal);
    for (char **command = commands; *command; command++) {
        add_literal(out, *command);
        g_string_append_c(out, '\n');
    }
    g_string_append(out, "```\n\n");
}

static void add_heading(GString *out, const json_t *result)
{
    g_autofree char *runs = words_runs(json_object_get(result, "runs"));
    add_span(out, "## Review of ", text_at(result, "template"), "\n\n");
    g_string_append_printf(
        out, "Version %s: %s, %s", format_count(count_at(result, "version")).text, runs,
        format_plural(json_array_size(json_object_get(result, "proposals")), "proposal").text);
    const json_t *checkpoint = json_object_get(result, "checkpoint");
    if (json_object_get(checkpoint, "root")) {
        g_string_append_printf(out, ", from the first %s",
                               format_plural(count_at(checkpoint, "size"), "record").text);
        add_span(out, " (root ", text_at(checkpoint, "root"), ")");
    }
    g_string_append(out, ".\n\n");
    const json_t *warnings = json_object_get(result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        add_span(out, "> **Warning:** ", text_at(json_array_get(warnings, i), "message"), "\n>\n");
        add_span(out, "> ", text_at(json_array_get(warnings, i), "command"), "\n\n");
    }
}

static void add_withheld(GString *out, const char *reason, const json_t *changes, size_t rows)
{
    const size_t count = json_array_size(changes);
    g_string_append_printf(out, "**Withheld:** %s (%s)\n\n", words_reason(reason),
                           format_count(count).text);
    for (size_t i = 0; i < MIN(count, rows); i++) {
        g_autofree char *request = words_request(json_array_get(changes, i));
        g_autofree char *frequency = words_frequency(json_array_get(changes, i));
        add_span(out, "- ", request, *frequency ? ": " : "");
        g_string_append_printf(out, "%s\n", frequency);
    }
    if (rows > 0 && count > rows)
        g_string_append_printf(out, "- and %s more, which `aalog review --json` lists\n",
                               format_count(count - rows).text);
    if (rows > 0)
        g_string_append_c(out, '\n');
}

/* Takes back all that follows `mark` if it does not fit. */
static bool keep(GString *out, size_t mark)
{
    if (out->len <= BYTES_ALLOWED)
        return true;
    g_string_truncate(out, mark);
    return false;
}

/* Stops, and yields false, at the first part that does not fit. */
static bool add_result(GString *out, const json_t *result, size_t rows, size_t *proposals_shown)
{
    size_t mark = out->len;
    add_heading(out, result);
    const json_t *proposals = json_object_get(result, "proposals");
    if (!keep(out, mark))
        return false;
    for (size_t i = 0; i < json_array_size(proposals); i++, ++*proposals_shown) {
        mark = out->len;
        add_proposal(out, json_array_get(proposals, i));
        if (!keep(out, mark))
            return false;
    }
    mark = out->len;
    g_autoptr(json_t) groups = withheld_by_reason(result);
    const char *reason;
    json_t *changes;
    json_object_foreach(groups, reason, changes)
        add_withheld(out, reason, changes, rows);
    return keep(out, mark);
}

static bool add_results(GString *out, const json_t *results, size_t rows, size_t *proposals_shown)
{
    g_string_truncate(out, 0);
    *proposals_shown = 0;
    for (size_t i = 0; i < json_array_size(results); i++)
        if (!add_result(out, json_array_get(results, i), rows, proposals_shown))
            return false;
    return true;
}

char *review_markdown(const json_t *results)
{
    GString *out = g_string_new("");
    size_t shown;
    if (add_results(out, results, ROWS_SHOWN, &shown))
        return g_string_free(out, FALSE);

    /* Denials, which agents control, give way before any proposal does. */
    const bool is_whole = add_results(out, results, 0, &shown);
    size_t proposals = 0;
    for (size_t i = 0; i < json_array_size(results); i++)
        proposals += json_array_size(json_object_get(json_array_get(results, i), "proposals"));
    g_string_append(out, "Left out, to fit in a comment: the lists of withheld changes");
    if (!is_whole)
        g_string_append_printf(out, ", and the rest of the review, with %s",
                               format_plural(proposals - shown, "proposal").text);
    g_string_append(out, ". `aalog review --json` has it all.\n");
    return g_string_free(out, FALSE);
}
