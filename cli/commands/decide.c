#include "review/decide/decide.h"
#include "cli/flags/decision_flags.h"
#include "report/output.h"
#include "report/review/decision_report.h"

static enum status decide(struct output *out, const struct args *args, enum decision_type type,
                          const char *verb, GError **error)
{
    g_auto(DecisionTxn) txn = { 0 };
    const struct author author = read_author(args);
    struct proposal_id id;
    if (!begin_decision_txn(&txn, args, &author, STORE_WRITE_EXISTING, error) ||
        !read_proposal_id(args, args_operands(args)[0], &id, error) ||
        !decide_proposal(&txn, type, &id, error) || !decision_txn_commit(&txn, error))
        return refusal_or_failure(out, error);
    const json_t *decision = json_array_get(txn.made, 0);
    if (args_has(args, "json"))
        print_json(out, decision);
    else
        decision_print(out, decision, verb, id.options);
    return STATUS_OK;
}

static enum status run_support(struct output *out, const struct args *args, GError **error)
{
    return decide(out, args, DECIDED_SUPPORT, "supported", error);
}

static enum status run_approve(struct output *out, const struct args *args, GError **error)
{
    return decide(out, args, DECIDED_APPROVE, "approved", error);
}

static enum status run_reject(struct output *out, const struct args *args, GError **error)
{
    return decide(out, args, DECIDED_REJECT, "rejected", error);
}

static enum status run_rollback(struct output *out, const struct args *args, GError **error)
{
    g_auto(DecisionTxn) txn = { 0 };
    struct author author = read_author(args);
    if (!author.by)
        author.by = g_get_user_name();
    uint64_t number = 0;
    if (!args_number(args, "to", &number, error) ||
        !begin_decision_txn(&txn, args, &author, STORE_WRITE_EXISTING, error))
        return failure();
    const int64_t version = (int64_t)number;
    if (!decide_rollback(&txn, args_operands(args)[0], args_has(args, "to") ? &version : NULL,
                         error) ||
        !decision_txn_commit(&txn, error))
        return refusal_or_failure(out, error);
    const json_t *decision = json_array_get(txn.made, 0);
    if (args_has(args, "json"))
        print_json(out, decision);
    else
        rollback_print(out, decision);
    return STATUS_OK;
}

#define ON_ONE_PROPOSAL                                                                  \
    .group = GROUP_REVIEW, .operands = "PROPOSAL", .min_operands = 1, .max_operands = 1, \
    .flags = { decider_flags, threshold_flags, json_flags }

const struct command support_command = {
    .name = "support",
    .summary = "Consent to a widening, as the resource's owner",
    .examples = "aalog support 3f9c2a71b0de --by treasury\n",
    .details = "The consent is to exactly that grant. It changes no template.\n",
    .run = run_support,
    ON_ONE_PROPOSAL,
};

const struct command approve_command = {
    .name = "approve",
    .summary = "Apply a proposal, as its template's next version",
    .examples = "aalog approve 3f9c2a71b0de --by alice\n",
    .details = "The status is 1 while the proposal needs support, and if a review now would not\n"
               "make it. An id carries the thresholds of its review, so they need no repeating.\n",
    .run = run_approve,
    ON_ONE_PROPOSAL,
};

const struct command reject_command = {
    .name = "reject",
    .summary = "Turn a proposal down until there is new evidence",
    .examples = "aalog reject 3f9c2a71b0de --by alice --why 'needed at year end'\n",
    .details = "It comes back once its evidence has doubled, or has grown by --min-runs runs.\n",
    .run = run_reject,
    ON_ONE_PROPOSAL,
};

static const struct flag rollback_flags[] = {
    { "to", "VERSION", "The version to restore (default: the last but one)", false },
    { 0 },
};

const struct command template_rollback_command = {
    .name = "template rollback",
    .group = GROUP_REVIEW,
    .summary = "Restore a template's earlier content, as its next version",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog template rollback nightly-reconciliation\n"
                "aalog template rollback nightly-reconciliation --to 3 --by alice\n",
    .details = "What it undoes counts as rejected. --by defaults to the OS user.\n",
    .flags = { rollback_flags, decider_flags, json_flags },
    .run = run_rollback,
};
