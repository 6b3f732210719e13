#include "cli/decision_flags.h"

#include "query/author.h"
#include "report/output.h"
#include "store/secret_patterns.h"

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

static struct redactor *open_redactor(const struct store *store, const struct args *args,
                                      GError **error)
{
    struct digest_key key;
    if (!store_digest_key(store, &key, error))
        return NULL;
    g_auto(GStrv) patterns =
        secret_patterns_load(args_log_folder(args), (const char *const[]){ NULL }, error);
    return patterns ? redactor_new(&key, (const char *const *)patterns, error) : NULL;
}

struct review_context *review_context_open(const struct args *args, const struct store *store,
                                           struct snapshot *snapshot, uint64_t size, GError **error)
{
    g_autoptr(Redactor) redactor = open_redactor(store, args, error);
    struct aliases *aliases =
        redactor ? aliases_load(args_log_folder(args), NULL, redactor, error) : NULL;
    struct review_context *context =
        aliases ? review_context_new(snapshot, size, aliases, error) : NULL;
    if (context)
        context->log_folder = args_text(args, "log");
    return context;
}

static json_t *sign(const struct store *store, const struct args *args, const char *by,
                    GError **error)
{
    g_autoptr(Redactor) redactor = open_redactor(store, args, error);
    return redactor ? author_new(redactor, args, by) : NULL;
}

bool deciding_open(struct deciding *deciding, const struct args *args, enum occasion occasion,
                   GError **error)
{
    const char *by =
        args_has(args, "by") || occasion != ON_ROLLBACK ? args_text(args, "by") : g_get_user_name();
    if (!by || by[strspn(by, " \t\r\n")] == '\0')
        return fail(error, ERROR_USAGE, "--by NAME must say who decides");
    const char *folder = args_log_folder(args);
    const bool may_create = occasion == ON_MERGE;
    deciding->store = store_open(folder, may_create ? STORE_WRITE : STORE_WRITE_EXISTING, error);
    deciding->lock = deciding->store ? store_lock_admin_records(deciding->store, error) : NULL;
    deciding->snapshot = deciding->lock ? snapshot_new(deciding->store, error) : NULL;
    if (!deciding->snapshot)
        return false;
    struct decision_txn *txn = &deciding->txn;
    txn->batch = batch_new();
    txn->made = json_array();
    txn->author = sign(deciding->store, args, by, error);
    if (txn->author)
        txn->context = review_context_open(args, deciding->store, deciding->snapshot,
                                           snapshot_size(deciding->snapshot), error);
    return txn->context != NULL;
}

bool deciding_commit(struct deciding *deciding, GError **error)
{
    return batch_count(deciding->txn.batch) == 0 ||
           store_append(deciding->store, &deciding->txn.batch, 1, error);
}

void deciding_clear(struct deciding *deciding)
{
    g_clear_pointer(&deciding->txn.context, review_context_free);
    g_clear_pointer(&deciding->txn.batch, batch_free);
    g_clear_pointer(&deciding->txn.author, json_decref);
    g_clear_pointer(&deciding->txn.made, json_decref);
    g_clear_pointer(&deciding->snapshot, snapshot_free);
    g_clear_pointer(&deciding->lock, admin_unlock);
    g_clear_pointer(&deciding->store, store_close);
}

enum status refusal_or_failure(GError **error)
{
    if (!error_is(*error, ERROR_INPUT))
        return failure();
    print_diagnostic("%s", (*error)->message);
    g_clear_error(error);
    return STATUS_FINDING;
}
