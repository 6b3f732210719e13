#include "cli/decision_flags.h"
#include "report/output.h"
#include "report/review/review_words.h"

#include <inttypes.h>

static void print_version(const json_t *decision)
{
    if (json_object_get(decision, "to_version"))
        print_line(STYLE_PLAIN,
                   "%s is now at version %" PRIu64
                   ". Running tasks keep the version that they have.",
                   text_at(decision, "template"), count_at(decision, "to_version"));
}

static void print_decision(const json_t *decision, const char *deed, struct review_options options)
{
    const json_t *change = json_array_get(json_object_get(decision, "changes"), 0);
    const char *grant = text_at(change, "grant");
    print_line(STYLE_PLAIN, "%s %s %s: %s %s%s%s", text_at(decision, "by"), deed,
               text_at(change, "proposal"), text_at(change, "type"), grant, *grant ? " of " : "",
               text_at(decision, "template"));
    if (!review_options_equal(options, DEFAULT_REVIEW_OPTIONS))
        print_line(
            STYLE_CHANGE,
            "Judged with --min-runs %" PRIu64 " --min-days %" PRIu64 "%s, as the record says.",
            options.min_runs, options.min_days, options.count_unknown ? " --count-unknown" : "");
    print_version(decision);
}

static enum status decide(const struct args *args, enum decision_type type, const char *deed,
                          GError **error)
{
    g_auto(Deciding) deciding = { 0 };
    struct proposal_id id;
    if (!deciding_open(&deciding, args, ON_PROPOSAL, error) ||
        !read_proposal_id(args, args_operands(args)[0], &id, error) ||
        !decide_proposal(&deciding.txn, type, &id, error) || !deciding_commit(&deciding, error))
        return refusal_or_failure(error);
    const json_t *decision = json_array_get(deciding.txn.made, 0);
    if (args_has(args, "json"))
        print_json(decision);
    else
        print_decision(decision, deed, id.options);
    return STATUS_OK;
}

static enum status run_support(const struct args *args, GError **error)
{
    return decide(args, DECIDED_SUPPORT, "supported", error);
}

static enum status run_approve(const struct args *args, GError **error)
{
    return decide(args, DECIDED_APPROVE, "approved", error);
}

static enum status run_reject(const struct args *args, GError **error)
{
    return decide(args, DECIDED_REJECT, "rejected", error);
}

static enum status run_rollback(const struct args *args, GError **error)
{
    g_auto(Deciding) deciding = { 0 };
    uint64_t number = 0;
    if (!args_number(args, "to", &number, error) ||
        !deciding_open(&deciding, args, ON_ROLLBACK, error))
        return failure();
    const int64_t version = (int64_t)number;
    if (!decide_rollback(&deciding.txn, args_operands(args)[0],
                         args_has(args, "to") ? &version : NULL, error) ||
        !deciding_commit(&deciding, error))
        return refusal_or_failure(error);
    const json_t *decision = json_array_get(deciding.txn.made, 0);
    if (args_has(args, "json")) {
        print_json(decision);
        return STATUS_OK;
    }
    print_line(STYLE_PLAIN, "%s restored the content of version %" PRIu64, text_at(decision, "by"),
               count_at(decision, "restored_version"));
    print_version(decision);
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
