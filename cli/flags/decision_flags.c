#include "cli/flags/decision_flags.h"

#include "query/author.h"

const struct flag threshold_flags[] = {
    { "min-runs", "N", "Successful runs that must have done without a grant (default 30)", false },
    { "min-days", "N", "Days from the first of those runs to the last (default 7)", false },
    { "count-unknown", NULL, "Count ended runs without an outcome too, as weaker evidence", false },
    { 0 },
};

const struct flag decider_flags[] = {
    { "by", "NAME", "Who decides. It is a claim, so the record also names the OS user", false },
    { "why", "TEXT", "The reason, which the log keeps for ever", false },
    { 0 },
};

bool read_thresholds(const struct args *args, struct review_options *options, GError **error)
{
    options->count_unknown |= args_has(args, "count-unknown");
    return args_number(args, "min-runs", &options->min_runs, error) &&
           args_number(args, "min-days", &options->min_days, error);
}

bool read_proposal_id(const struct args *args, const char *text, struct proposal_id *id,
                      GError **error)
{
    return proposal_id_parse(text, id, error) && read_thresholds(args, &id->options, error);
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
