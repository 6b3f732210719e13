#include "cli/flags/decision_flags.h"

#include "cli/flags/log_flags.h"
#include "query/author.h"

#include <math.h>

const struct flag threshold_flags[] = {
    { "min-runs", "N", "Successful runs that must have done without a grant (default 30)", false },
    { "min-days", "N", "Days from the first of those runs to the last (default 7)", false },
    { "max-break", "PERCENT", "The share of future successful runs that may break (default 3)",
      false },
    { "since", "TIME", "Judge only by the runs from then on: 90d, or a date", false },
    { "count-unknown", NULL, "Count ended runs without an outcome too, as weaker evidence", false },
    { 0 },
};

const struct flag decider_flags[] = {
    { "by", "NAME", "Who decides. It is a claim, so the record also names the OS user", false },
    { "why", "TEXT", "The reason, which the log keeps for ever", false },
    { 0 },
};

bool read_max_break(const struct args *args, uint64_t *max_break, GError **error)
{
    const char *text = args_text(args, "max-break");
    if (!text)
        return true;
    const double percent = g_ascii_strtod(text, NULL);
    if (!g_regex_match_simple("^(\\d+\\.?|\\d*\\.\\d\\d?0*)%?$", text, 0, 0) || percent > 100)
        return fail(error, ERROR_USAGE,
                    "--max-break takes a percentage from 0 to 100 with at most two decimals, such "
                    "as 2.5, not \"%s\"",
                    text);
    *max_break = (uint64_t)lround(percent * 100);
    return true;
}

/* A proposal's id holds it in whole seconds. */
static bool read_since(const struct args *args, int64_t *since, GError **error)
{
    if (!read_time(args, "since", since, error))
        return false;
    *since = *since > 0 ? *since - *since % G_USEC_PER_SEC : INT64_MIN;
    return true;
}

bool read_thresholds(const struct args *args, struct review_options *options, GError **error)
{
    options->count_unknown |= args_has(args, "count-unknown");
    return args_number(args, "min-runs", &options->min_runs, error) &&
           args_number(args, "min-days", &options->min_days, error) &&
           read_max_break(args, &options->max_break, error) &&
           read_since(args, &options->since, error);
}

GArray *read_proposal_ids(const struct args *args, const char *const *texts, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct proposal_id));
    struct review_options given = DEFAULT_REVIEW_OPTIONS;
    if (!read_thresholds(args, &given, error))
        return NULL;
    for (; *texts; texts++) {
        struct proposal_id id;
        if (!proposal_id_parse(*texts, &id, error) || !read_thresholds(args, &id.options, error))
            return NULL;
        if (args_has(args, "since"))
            id.options.since = given.since; /* "90d" is one moment for all of them */
        g_array_append_val(ids, id);
    }
    return g_steal_pointer(&ids);
}

struct author read_author(const struct args *args)
{
    return (struct author){ args_text(args, "by"), args_text(args, "why"), args_text(args, "ref") };
}

bool begin_decision_txn(struct decision_txn *txn, const struct args *args,
                        const struct author *author, enum store_mode mode, GError **error)
{
    if (is_blank(author->by))
        return fail(error, ERROR_USAGE, "--by NAME must say who decides");
    if (!decision_txn_begin(txn, args_log_folder(args), mode, author, error))
        return false;
    txn->context->log_folder = args_text(args, "log");
    return true;
}
