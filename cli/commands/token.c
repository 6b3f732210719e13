#include "cli/args.h"
#include "collector/token_terms.h"
#include "collector/tokens.h"
#include "report/collect/token_report.h"
#include "store/store.h"

static enum status run_add(struct output *out, const struct args *args, GError **error)
{
    const struct token_request request = {
        .name = args_operands(args)[0],
        .reads = args_has(args, "read"),
        .components = args_texts(args, "component"),
        .tenant = args_text(args, "tenant"),
        .principal = args_text(args, "principal"),
        .sources = args_texts(args, "source"),
    };
    g_autoptr(json_t) terms = token_terms_new(&request, error);
    if (!terms)
        return failure();
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_WRITE, error);
    g_autofree char *secret = store ? tokens_add(store_folder(store), terms, error) : NULL;
    if (!secret)
        return failure();
    print_line(out, STYLE_PLAIN, "%s", secret);
    return STATUS_OK;
}

static enum status run_list(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(json_t) tokens = tokens_list(args_log_folder(args), error);
    if (!tokens)
        return failure();
    tokens_print(out, tokens, args_has(args, "json"));
    if (json_array_size(tokens) == 0)
        print_diagnostic(out, "no tokens in %s", args_log_folder(args));
    return STATUS_OK;
}

static enum status run_revoke(struct output *out, const struct args *args, GError **error)
{
    if (!tokens_revoke(args_log_folder(args), args_operands(args)[0], error))
        return failure();
    print_line(out, STYLE_PLAIN, "Revoked %s", args_operands(args)[0]);
    return STATUS_OK;
}

static const struct flag add_flags[] = {
    { "component", "NAME", "A component that it may report for", true },
    { "read", NULL, "It may run queries with --server, and send nothing", false },
    { "tenant", "NAME", "The only tenant that it may report for, or see", false },
    { "principal", "NAME", "The only principal that it may report for", false },
    { "source", "NAME", "A source that it may name; without any, it may name all", true },
    { 0 },
};

const struct command token_add_command = {
    .name = "token add",
    .group = GROUP_COLLECT,
    .summary = "Make a token for a sender or a reader, and print its secret",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog token add proxy --component network > proxy.token\n"
                "aalog token add laptop-7 --component harness --principal alice@example.com\n"
                "aalog token add acme-soc --read --tenant acme\n",
    .details = "The secret is shown this once; the log keeps only its hash.\n",
    .flags = { add_flags },
    .run = run_add,
};

const struct command token_list_command = {
    .name = "token list",
    .group = GROUP_COLLECT,
    .summary = "List the tokens and their limits",
    .examples = "aalog token list\n",
    .flags = { json_flags },
    .run = run_list,
};

const struct command token_revoke_command = {
    .name = "token revoke",
    .group = GROUP_COLLECT,
    .summary = "Revoke a token, with effect from the next request",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog token revoke laptop-7\n",
    .run = run_revoke,
};
