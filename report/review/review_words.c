#include "report/review/review_words.h"

#include "base/json/json.h"
#include "base/order.h"
#include "base/phrase.h"
#include "event/location.h"
#include "policy/grant.h"
#include "report/output.h"
#include "report/references.h"

enum {
    RECORDS_SHOWN = 3
};

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_text_at(object, key);
    return text ? text : "";
}

uint64_t count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

size_t size_at(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

char *words_to_do(const json_t *result)
{
    static const char *const steps[][3] = {
        { "suspect_runs", "look into", "suspect run" },
        { "warnings", "check", "warning" },
        { "proposals", "decide on", "proposal" },
        { "alternatives", "consider", "alternative" },
    };
    GString *words = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (size_at(result, steps[i][0]) > 0)
            g_string_append_printf(words, "%s%s %s", words->len > 0 ? "; " : "To do: ", steps[i][1],
                                   format_plural(size_at(result, steps[i][0]), steps[i][2]).text);
    if (size_at(result, "proposals") == 0)
        g_string_append(words, words->len > 0 ? ". Nothing to propose" : "Nothing to propose");
    g_string_append_c(words, '.');
    if (g_str_equal(text_at(json_array_get(json_object_get(result, "alternatives"), 0), "type"),
                    "retire"))
        g_string_append(words, " It is dormant, and could be retired.");
    const uint64_t unknown = count_at(result, "runs_without_outcome");
    if (unknown > 0)
        g_string_append_printf(words,
                               " %s ended without an outcome and could not be judged; "
                               "--count-unknown counts such runs.",
                               format_plural(unknown, "run").text);
    return g_string_free(words, FALSE);
}

char *words_forecast(const json_t *result)
{
    const json_t *forecast = json_object_get(result, "forecast");
    GString *words = g_string_new(NULL);
    if (json_number_value(json_object_get(forecast, "upper_bound")) > 0)
        g_string_append(words, text_at(forecast, "summary"));
    if (*text_at(forecast, "advice"))
        g_string_append_printf(words, "%s%s", words->len > 0 ? " " : "",
                               text_at(forecast, "advice"));
    return g_string_free(words, FALSE);
}

char *words_suspect(const struct output *out, const json_t *suspect)
{
    g_autofree char *records = words_records(out, suspect);
    const char *principal = text_at(suspect, "principal");
    return g_strdup_printf("%s%s%s: %s.%s", text_at(suspect, "task"), *principal ? ", for " : "",
                           principal, text_at(suspect, "detail"), records);
}

char *words_change(const json_t *proposal)
{
    return g_strjoin(" ", text_at(proposal, "type"), json_text_at(proposal, "grant"), NULL);
}

/* Appends `lead` and a member that is a string or a list of strings, if it is there. */
static void append_member(GString *words, const char *lead, const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    if (json_is_string(member))
        g_string_append_printf(words, "%s%s", lead, json_string_value(member));
    for (size_t i = 0; i < json_array_size(member); i++)
        g_string_append_printf(words, "%s%s", i ? ", " : lead,
                               json_string_value(json_array_get(member, i)));
}

char *words_grant(const json_t *grant)
{
    GString *words = g_string_new(text_at(grant, "operation"));
    append_member(words, ": ", grant, "effects");
    append_member(words, " on ", grant, "resources");
    append_member(words, " to ", grant, "recipients");
    append_member(words, " by ", grant, "commands");
    append_member(words, ", or with no ", grant, "optional");
    if (json_is_true(json_object_get(grant, "approval")))
        g_string_append(words, ", with approval");
    else if (*text_at(grant, "approval"))
        g_string_append(words, ", with its user's approval");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const json_int_t limit = json_integer_value(json_object_get(grant, measure_key(measure)));
        if (limit)
            g_string_append_printf(words, ", %s %" JSON_INTEGER_FORMAT, measure_key(measure),
                                   limit);
    }
    return g_string_free(words, FALSE);
}

char *words_request(const json_t *change)
{
    if (*text_at(change, "grant"))
        return words_change(change);
    if (json_object_get(change, "unlisted"))
        return g_strdup("(more requests, too varied to list)");
    const char *operation = text_at(change, "operation");
    GString *words = g_string_new(*operation ? operation : "(no operation)");
    append_member(words, ": ", change, "effect");
    const bool is_command =
        *text_at(change, "command") && !strchr(text_at(change, "resource"), '/');
    append_member(words, is_command ? " " : " on ", change, is_command ? "command" : "resource");
    append_member(words, " to ", change, "recipient");
    append_member(words, ", denied by ", change, "rule");
    const json_t *limit = json_object_get(change, "limit");
    if (limit)
        g_string_append_printf(words, ", denied %s for limit",
                               format_plural(count_at(limit, "denials"), "time").text);
    append_member(words, " under the grant ", limit, "grant");
    return g_string_free(words, FALSE);
}

char *words_askers(const json_t *change)
{
    GString *words = g_string_new(NULL);
    append_member(words, "", change, "asked_by");
    if (words->len > 0 && json_object_get(change, "asked_by_others"))
        g_string_append(words, " and others");
    return g_string_free(words, FALSE);
}

char *words_runs(const json_t *counts)
{
    return g_strdup_printf("%s (%s successful, %s failed, %s excluded)",
                           format_plural(count_at(counts, "total"), "run").text,
                           format_count(count_at(counts, "successful")).text,
                           format_count(count_at(counts, "failed")).text,
                           format_count(count_at(counts, "excluded")).text);
}

char *words_basis(const json_t *result)
{
    const json_t *options = json_object_get(result, "options");
    g_autofree char *runs = words_runs(json_object_get(result, "runs"));
    const char *since = text_at(options, "since");
    return g_strdup_printf("%s%s%.10s%s", runs, *since ? " since " : "", since,
                           json_is_true(json_object_get(options, "count_unknown"))
                               ? ", counting those without an outcome as successful"
                               : "");
}

static const json_t *evidence_of(const json_t *change)
{
    const json_t *evidence = json_object_get(change, "evidence");
    return evidence ? evidence : change;
}

static const json_t *runs_of(const json_t *change)
{
    return json_object_get(evidence_of(change), "runs");
}

char *words_frequency(const json_t *change)
{
    if (!json_object_get(change, "denials"))
        return g_strdup("");
    return g_strdup_printf("%s in %s", format_plural(count_at(change, "denials"), "denial").text,
                           format_plural(count_at(runs_of(change), "total"), "run").text);
}

static uint64_t days_spanned(const json_t *evidence)
{
    g_autoptr(GDateTime) first = g_date_time_new_from_iso8601(text_at(evidence, "first"), NULL);
    g_autoptr(GDateTime) last = g_date_time_new_from_iso8601(text_at(evidence, "last"), NULL);
    return first && last ? (uint64_t)(g_date_time_difference(last, first) / G_TIME_SPAN_DAY) : 0;
}

static void append_widening(GString *words, const json_t *change, const char *runs_over_days)
{
    g_string_append_printf(words, "Denied in %s, of which %s failed.", runs_over_days,
                           format_count(count_at(runs_of(change), "failed")).text);
    const json_t *chance =
        json_object_get(json_object_get(change, "evidence"), "corrected_p_value");
    g_string_append_printf(words, " Against runs without the denial, corrected p = %.2g.",
                           json_number_value(chance));
}

/* Whether a grant that named no resources now names a host. */
static bool gains_host(const json_t *change)
{
    const json_t *resources = json_object_get(proposal_side(change, "after"), "resources");
    for (size_t i = 0; i < json_array_size(resources); i++)
        if (location_of(json_string_value(json_array_get(resources, i))).host.size > 0)
            return !json_object_get(proposal_side(change, "before"), "resources");
    return false;
}

static void append_removal(GString *words, const json_t *change, const char *runs_over_days)
{
    const json_t *evidence = json_object_get(change, "evidence");
    g_string_append_printf(words,
                           proposal_side(change, "after")
                               ? "In %s, it was used for no more than this."
                               : "Unused in %s.",
                           runs_over_days);
    const double share = json_number_value(json_object_get(evidence, "broken_share"));
    g_string_append(words, " The change would have broken none of them");
    if (share > 0)
        g_string_append_printf(words, ", and by itself should break %s of future ones",
                               format_percent(share).text);
    g_string_append_c(words, '.');
    if (json_is_true(json_object_get(evidence, "used_by_suspects")))
        g_string_append(
            words,
            " Suspect runs used this grant: if they were honest work, this may break their like.");
    if (!proposal_side(change, "after") && *text_at(evidence, "last_used"))
        g_string_append_printf(words, " Before those runs, it was used on %.10s.",
                               text_at(evidence, "last_used"));
    if (gains_host(change))
        g_string_append(words, " A grant that names a host also covers tunnels to it.");
    if (json_is_true(json_object_get(evidence, "weaker")))
        g_string_append(words, " Weaker evidence: runs without an outcome were counted.");
}

char *words_evidence(const json_t *change)
{
    const json_t *replay = json_object_get(change, "simulation");
    if (!replay) /* an alternative */
        return g_strdup_printf("%c%s.", g_ascii_toupper(*text_at(change, "summary")),
                               text_at(change, "summary") + 1);
    g_autofree char *runs_over_days = g_strdup_printf(
        "%s over %s", format_plural(count_at(runs_of(change), "total"), "run").text,
        format_plural(days_spanned(json_object_get(change, "evidence")), "day").text);
    GString *words = g_string_new("");
    if (g_str_equal(text_at(change, "type"), "widen"))
        append_widening(words, change, runs_over_days);
    else
        append_removal(words, change, runs_over_days);
    if (count_at(replay, "newly_allowed") > 0)
        g_string_append_printf(
            words, " It would have let %s through.",
            format_plural(count_at(replay, "newly_allowed"), "denied action").text);
    return g_string_free(words, FALSE);
}

char *words_records(const struct output *out, const json_t *change)
{
    const json_t *records = json_object_get(evidence_of(change), "records");
    GString *words = g_string_new("");
    for (size_t i = 0; i < MIN(json_array_size(records), RECORDS_SHOWN); i++) {
        g_autofree char *reference =
            reference_text(out, (uint64_t)json_integer_value(json_array_get(records, i)));
        g_string_append_printf(words, "%s%s", i ? ", " : " Records ", reference);
    }
    if (json_array_size(records) > RECORDS_SHOWN)
        g_string_append(words, ", ...");
    return g_string_free(words, FALSE);
}

const char *words_reason(const char *reason)
{
    static const char *const meanings[][2] = {
        { "rejected", "A person rejected it, and nothing is new since" },
        { "kept", "The template says to keep it" },
        { "periodic", "Its period has not been observed yet" },
        { "used-in-failed-runs", "Only failed runs used it, perhaps to recover" },
        { "coverage-gap", "Too few runs were logged without a gap" },
        { "too-few-runs", "Too few runs to tell" },
        { "too-short", "The runs span too few days" },
        { "likely-needed", "Unused so far, but likely to be needed" },
        { "unsettled", "The work is still changing too much to forecast" },
        { "over-budget", "It would break more runs than --max-break allows" },
        { "ratchet", "Denied by a ratchet, or after one" },
        { "authority", "Beyond the authority of whoever the task acted for" },
        { "outside-task-definition", "Outside what the template may ever be granted" },
        { "concentrated", "Only a few principals asked for it" },
        { "follows-untrusted-content", "Asked for after reading untrusted content" },
        { "not-correlated", "The denial does not go with failure" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (g_str_equal(reason, meanings[i][0]))
            return meanings[i][1];
    return reason;
}

char **words_commands(const json_t *proposal)
{
    g_autoptr(GStrvBuilder) commands = g_strv_builder_new();
    if (*text_at(proposal, "support"))
        g_strv_builder_add(commands, text_at(proposal, "support"));
    g_strv_builder_add(commands, text_at(proposal, "approve"));
    return g_strv_builder_end(commands);
}

const json_t *proposal_side(const json_t *proposal, const char *side)
{
    const json_t *grant = json_object_get(json_object_get(proposal, "diff"), side);
    return json_is_object(grant) ? grant : NULL;
}

static int compare_by_runs(gconstpointer left, gconstpointer right)
{
    const uint64_t ours = count_at(runs_of(*(const json_t *const *)left), "total");
    const uint64_t theirs = count_at(runs_of(*(const json_t *const *)right), "total");
    return COMPARE(theirs, ours);
}

json_t *withheld_by_reason(const json_t *result)
{
    const json_t *withheld = json_object_get(result, "withheld");
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(withheld); i++)
        g_ptr_array_add(changes, json_array_get(withheld, i));
    g_ptr_array_sort(changes, compare_by_runs);
    json_t *groups = json_object();
    for (guint i = 0; i < changes->len; i++) {
        const char *reason = text_at(changes->pdata[i], "reason");
        if (!json_object_get(groups, reason))
            json_object_set_new(groups, reason, json_array());
        json_array_append(json_object_get(groups, reason), changes->pdata[i]);
    }
    return groups;
}
