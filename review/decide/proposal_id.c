#include "review/decide/proposal_id.h"

#include <inttypes.h>
#include <string.h>

bool review_options_equal(struct review_options left, struct review_options right)
{
    return left.min_runs == right.min_runs && left.min_days == right.min_days &&
           left.count_unknown == right.count_unknown;
}

json_t *review_options_json(struct review_options options)
{
    return json_pack("{sI sI sb}", "min_runs", (json_int_t)options.min_runs, "min_days",
                     (json_int_t)options.min_days, "count_unknown", options.count_unknown);
}

char *proposal_id_format(const char *key, struct review_options options)
{
    if (review_options_equal(options, DEFAULT_REVIEW_OPTIONS))
        return g_strdup(key);
    g_autofree char *stem = g_strdup_printf("%s-r%" PRIu64 "d%" PRIu64 "%s", key, options.min_runs,
                                            options.min_days, options.count_unknown ? "u" : "");
    g_autofree char *check = g_compute_checksum_for_string(G_CHECKSUM_SHA256, stem, -1);
    return g_strdup_printf("%s-%.3s", stem, check);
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
    }
    g_autofree char *again = proposal_id_format(found.key, found.options);
    if (strspn(text, G_CSET_DIGITS "abcdef") != PROPOSAL_KEY_DIGITS || !g_str_equal(again, text))
        return fail(error, ERROR_INPUT,
                    "\"%s\" is no proposal's id; copy it whole from \"aalog review\"", text);
    *id = found;
    return true;
}
