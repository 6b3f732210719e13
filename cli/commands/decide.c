#include "review/decide/decide.h"
#include "cli/flags/decision_flags.h"
#include "report/output.h"
#include "report/review/decision_report.h"

static void print_decisions(struct output *out, const struct args *args, const json_t *decisions)
{
    for (size_t i = 0; i < json_array_size(decisions); i++)
        if (args_has(args, "json"))
            print_json(out, json_array_get(decisions, i));
        else
            decision_print(out, json_array_get(decisions, i));
}

static enum status decide(struct output *out, const struct args *args, enum decision_type type,
                          GError **error)
{
    g_auto(DecisionTxn) txn = { 0 };
    const struct author author = read_author(args);
    if (!begin_decision_txn(&txn, args, &author, STORE_WRITE_EXISTING, error))
        return refusal_or_failure(out, error);
    g_autoptr(GArray) ids = read_proposal_ids(args, args_operands(args), error);
    if (!ids || !decide_proposals(&txn, type, ids, error) || !decision_txn_commit(&txn, error))
        return refusal_or_failure(out, error);
    print_decisions(out, args, txn.made);
    return STATUS_OK;
}

static enum status run_attest(struct output *out, const struct args *args, GError **error)
{
    g_auto(DecisionTxn) txn = { 0 };
    const struct author author = read_author(args);
    struct review_options options = DEFAULT_REVIEW_OPTIONS;
    if (!read_thresholds(args, &options, error) ||
        !begin_decision_txn(&txn, args, &author, STORE_WRITE_EXISTING, error) ||
        !decide_attest(&txn, args_operands(args), options, error) ||
        !decision_txn_commit(&txn, error))
        return refusal_or_failure(out, error);
    print_decisions(out, args, txn.made);
    return STATUS_OK;
}

static enum status run_support(struct output *out, const struct args *args, GError **error)
{
    return decide(out, args, DECIDED_SUPPORT, error);
}

static enum status run_approve(struct output *out, const struct args *args, GError **error)
{
    return decide(out, args, DECIDED_APPROVE, error);
}

static enum status run_reject(struct output *out, const struct args *args, GError **error)
{
    return decide(out, args, DECIDED_REJECT, error);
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
    print_decisions(out, args, txn.made);
    return STATUS_OK;
}

#define ON_PROPOSALS                                                                           \
    .group = GROUP_REVIEW, .operands = "PROPOSAL...", .min_operands = 1, .max_operands = MANY, \
    .flags = { decider_flags, threshold_flags, json_flags }

const struct command support_command = {
    .name = "support",
    .summary = "Consent to a widening, as the resource's owner",
    .examples = "aalog support 3f9c2a71b0de --by treasury\n",
    .details = "The consent is to exactly that grant. It changes no template.\n",
    .run = run_support,
    ON_PROPOSALS,
};

const struct command approve_command = {
    .name = "approve",
    .summary = "Apply proposals, as their templates' next versions",
    .examples = "aalog approve 3f9c2a71b0de --by alice\n"
                "aalog approve 3f9c2a71b0de 77e01c5d92aa --by alice\n",
    .details =
        "It applies all of them or none. The status is 1 while one needs support, and if a\n"
        "review now would not make one. An id carries the thresholds of its review, so they\n"
        "need no repeating.\n",
    .run = run_approve,
    ON_PROPOSALS,
};

const struct command reject_command = {
    .name = "reject",
    .summary = "Turn a proposal down until there is new evidence",
    .examples = "aalog reject 3f9c2a71b0de --by alice --why 'needed at year end'\n",
    .details = "It comes back once its evidence has doubled, or has grown by --min-runs runs.\n",
    .run = run_reject,
    ON_PROPOSALS,
};

const struct command attest_command = {
    .name = "attest",
    .group = GROUP_REVIEW,
    .summary = "Record that you reviewed a template, and changed nothing",
    .operands = "TEMPLATE...",
    .min_operands = 1,
    .max_operands = MANY,
    .examples = "aalog attest nightly-reconciliation --by alice --why 'quarterly review'\n",
    .details = "The record lists the proposals that were open. They stay open.\n",
    .flags = { decider_flags, threshold_flags, json_flags },
    .run = run_attest,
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
