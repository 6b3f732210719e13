#include "cli/review_report.h"

#include "cli/table.h"

#include <inttypes.h>

enum {
    RECORDS_SHOWN = 3,
    DENIALS_SHOWN = 20,
};

/* Appends `lead` and the entries of a grant's list, if it has that list. */
static void append_list(GString *out, const char *lead, const json_t *grant, const char *key)
{
    const json_t *list = json_object_get(grant, key);
    for (size_t i = 0; i < json_array_size(list); i++)
        g_string_append_printf(out, "%s%s", i ? ", " : lead,
                               json_string_value(json_array_get(list, i)));
}

static char *describe_grant(const json_t *grant)
{
    GString *out = g_string_new(json_string_value(json_object_get(grant, "operation")));
    append_list(out, ": ", grant, "effects");
    append_list(out, " on ", grant, "resources");
    append_list(out, " to ", grant, "recipients");
    return g_string_free(out, FALSE);
}

static char *describe_denial(const struct denial *denial)
{
    if (denial->is_unlisted)
        return g_strdup_printf("(%s, too varied to list)",
                               format_plural(denial->count, "more denial").text);
    GString *out = g_string_new(denial->operation ? denial->operation : "(no operation)");
    if (denial->effect != EFFECT_UNKNOWN)
        g_string_append_printf(out, ": %s", field_choice_name(FIELD_EFFECT, denial->effect));
    if (denial->resource)
        g_string_append_printf(out, " on %s", denial->resource);
    if (denial->recipient)
        g_string_append_printf(out, " to %s", denial->recipient);
    return g_string_free(out, FALSE);
}

static char *describe_records(const struct tally *evidence)
{
    GString *out = g_string_new("");
    for (size_t i = 0; i < MIN(evidence->record_count, RECORDS_SHOWN); i++)
        g_string_append_printf(out, "%s%" PRIu64, i ? ", " : "", evidence->records[i]);
    if (evidence->record_count > RECORDS_SHOWN)
        g_string_append(out, ", ...");
    return g_string_free(out, FALSE);
}

static void print_heading(const struct usage *usage)
{
    const struct template *newest = usage->newest;
    const struct tally *runs = &usage->runs;
    print_line(STYLE_HEADING, "%s, version %" PRId64 "%s%s", newest->name, newest->version,
               newest->owner ? ", owned by " : "", newest->owner ? newest->owner : "");
    size_t used = 0;
    for (size_t i = 0; i < newest->grant_count; i++)
        used += usage->grants[i].used.record_count > 0;
    print_line(STYLE_PLAIN, "%s (%s successful, %s failed, %s excluded) used %zu of %s",
               format_plural(tally_total(runs), "run").text,
               format_count(runs->runs[ENDING_SUCCESS]).text,
               format_count(runs->runs[ENDING_FAILURE]).text,
               format_count(runs->runs[ENDING_EXCLUDED]).text, used,
               format_plural(newest->grant_count, "grant").text);
}

static void print_proposal(const struct proposal *proposal)
{
    const struct tally *evidence = proposal->evidence;
    const bool revokes = proposal->type == CHANGE_REVOKE;
    g_autofree char *grant = describe_grant(proposal->grant);
    g_autofree char *records = describe_records(evidence);
    print_line(revokes ? STYLE_GOOD : STYLE_CHANGE, "%s  %s %s (%s)", proposal->id,
               revokes ? "- revoke" : "+ widen ", proposal_grant_id(proposal), grant);
    const struct phrase days = format_plural(tally_days(evidence), "day");
    const int indent = PROPOSAL_ID_DIGITS + 4;
    if (revokes)
        print_line(STYLE_PLAIN, "%*sunused in %s over %s; records %s", indent, "",
                   format_plural(tally_total(evidence), "successful run").text, days.text, records);
    else
        print_line(STYLE_PLAIN, "%*sdenied in %s over %s, of which %s failed; records %s", indent,
                   "", format_plural(tally_total(evidence), "run").text, days.text,
                   format_count(evidence->runs[ENDING_FAILURE]).text, records);
    if (proposal_needs_owner(proposal))
        print_line(STYLE_DENIED, "%*sneeds the resource owner's consent", indent, "");
}

static void print_section(struct table *table)
{
    if (table_rows(table) > 0)
        print_line(STYLE_PLAIN, "%s", "");
    table_print(table);
}

static void print_grants_that_stay(const struct review *review)
{
    g_autoptr(Table) table = TABLE("NOT REVOKED", "REASON", "DETAIL");
    for (guint i = 0; i < review->withheld->len; i++) {
        const struct withheld *change = &g_array_index(review->withheld, struct withheld, i);
        if (change->grant)
            TABLE_ADD(table, STYLE_PLAIN, change->grant->id, withholding_name(change->reason),
                      change->detail);
    }
    print_section(table);
}

static int compare_by_runs(gconstpointer left, gconstpointer right)
{
    const uint64_t ours = tally_total((*(const struct withheld *const *)left)->evidence);
    const uint64_t theirs = tally_total((*(const struct withheld *const *)right)->evidence);
    return (ours < theirs) - (ours > theirs);
}

static void print_denials_that_stay(const struct review *review)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    for (guint i = 0; i < review->withheld->len; i++)
        if (g_array_index(review->withheld, struct withheld, i).denial)
            g_ptr_array_add(changes, &g_array_index(review->withheld, struct withheld, i));
    g_ptr_array_sort(changes, compare_by_runs);

    g_autoptr(Table) table = TABLE("NOT GRANTED", ">RUNS", ">DENIALS", "REASON");
    for (guint i = 0; i < MIN(changes->len, DENIALS_SHOWN); i++) {
        const struct withheld *change = changes->pdata[i];
        g_autofree char *request = describe_denial(change->denial);
        TABLE_ADD(table, STYLE_PLAIN, request, format_count(tally_total(change->evidence)).text,
                  format_count(change->denial->count).text, withholding_name(change->reason));
    }
    print_section(table);
    if (changes->len > DENIALS_SHOWN)
        print_line(STYLE_QUIET, "and %s more, which --json lists",
                   format_count(changes->len - DENIALS_SHOWN).text);
}

void print_review(const struct review *review)
{
    print_heading(review->usage);
    print_line(STYLE_PLAIN, "%s", "");
    for (guint i = 0; i < review->proposals->len; i++)
        print_proposal(&g_array_index(review->proposals, struct proposal, i));
    if (review->proposals->len == 0)
        print_line(STYLE_PLAIN, "Nothing to propose.");
    print_grants_that_stay(review);
    print_denials_that_stay(review);
}
