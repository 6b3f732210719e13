#include "review/decide/proposal_id.h"

#include "event/timestamp.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define LAST_SECOND INT64_C(253402300799) /* of the year 9999 */

bool review_options_equal(struct review_options left, struct review_options right)
{
    return left.min_runs == right.min_runs && left.min_days == right.min_days &&
           left.count_unknown == right.count_unknown && left.max_break == right.max_break &&
           left.since == right.since;
}

json_t *review_options_json(struct review_options options)
{
    char since[TIMESTAMP_SIZE];
    return json_pack("{sI sI sb sf ss*}", "min_runs", (json_int_t)options.min_runs, "min_days",
                     (json_int_t)options.min_days, "count_unknown", options.count_unknown,
                     "max_break", (double)options.max_break / 100, "since",
                     options.since == INT64_MIN ? NULL : timestamp_format(options.since, since));
}

char *review_options_flags(struct review_options options)
{
    const struct review_options usual = DEFAULT_REVIEW_OPTIONS;
    char since[TIMESTAMP_SIZE];
    GString *flags = g_string_new(NULL);
    if (options.min_runs != usual.min_runs)
        g_string_append_printf(flags, " --min-runs %" PRIu64, options.min_runs);
    if (options.min_days != usual.min_days)
        g_string_append_printf(flags, " --min-days %" PRIu64, options.min_days);
    if (options.count_unknown)
        g_string_append(flags, " --count-unknown");
    if (options.max_break != usual.max_break)
        g_string_append_printf(flags, " --max-break %g", (double)options.max_break / 100);
    if (options.since != usual.since)
        g_string_append_printf(flags, " --since %s", timestamp_format(options.since, since));
    return g_string_free(flags, FALSE);
}

bool review_options_from_json(json_t *document, struct review_options *options)
{
    json_int_t runs = 0, days = 0;
    int unknown = 0;
    double percent = 100; /* a decision that names no budget had none */
    const char *text = NULL;
    int64_t since = INT64_MIN;
    if (json_unpack(document, "{sI sI sb s?F s?s}", "min_runs", &runs, "min_days", &days,
                    "count_unknown", &unknown, "max_break", &percent, "since", &text) != 0 ||
        (text && !timestamp_parse(text, strlen(text), &since, NULL)))
        return false;
    *options = (struct review_options){ (uint64_t)runs, (uint64_t)days, unknown,
                                        (uint64_t)lround(percent * 100), since };
    return true;
}

char *proposal_id_format(const char *key, struct review_options options)
{
    if (review_options_equal(options, DEFAULT_REVIEW_OPTIONS))
        return g_strdup(key);
    GString *id = g_string_new(key);
    g_string_append_printf(id, "-r%" PRIu64 "d%" PRIu64 "%s", options.min_runs, options.min_days,
                           options.count_unknown ? "u" : "");
    if (options.max_break != DEFAULT_MAX_BREAK)
        g_string_append_printf(id, "b%" PRIu64, options.max_break);
    if (options.since != INT64_MIN)
        g_string_append_printf(id, "s%" PRId64, options.since / G_USEC_PER_SEC);
    g_autofree char *check = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id->str, -1);
    g_string_append_printf(id, "-%.3s", check);
    return g_string_free(id, FALSE);
}

/* The number after a letter. */
static uint64_t read_at_most(char **rest, uint64_t most)
{
    const uint64_t number = g_ascii_strtoull(*rest + 1, rest, 10);
    return MIN(number, most);
}

/* Reads leniently, and then takes only what formats back to the same text. */
bool proposal_id_parse(const char *text, struct proposal_id *id, GError **error)
{
    struct proposal_id found = { .options = DEFAULT_REVIEW_OPTIONS };
    g_strlcpy(found.key, text, sizeof found.key);
    const char *suffix = text + strlen(found.key);
    if (g_str_has_prefix(suffix, "-r")) {
        char *rest = NULL;
        found.options.min_runs = g_ascii_strtoull(suffix + strlen("-r"), &rest, 10);
        if (*rest == 'd')
            found.options.min_days = g_ascii_strtoull(rest + 1, &rest, 10);
        found.options.count_unknown = *rest == 'u';
        rest += found.options.count_unknown;
        if (*rest == 'b')
            found.options.max_break = read_at_most(&rest, MAX_BREAK_ALL);
        if (*rest == 's')
            found.options.since = (int64_t)read_at_most(&rest, LAST_SECOND) * G_USEC_PER_SEC;
    }
    g_autofree char *again = proposal_id_format(found.key, found.options);
    if (strspn(text, G_CSET_DIGITS "abcdef") != PROPOSAL_KEY_DIGITS || !g_str_equal(again, text))
        return fail(error, ERROR_INPUT,
                    "\"%s\" is no proposal's id; copy it whole from \"aalog review\"", text);
    *id = found;
    return true;
}
