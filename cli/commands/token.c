#include "base/duration.h"
#include "cli/admin_changes.h"
#include "cli/flags/log_flags.h"
#include "collector/admin/token_changes.h"
#include "collector/token_terms.h"
#include "event/time_format.h"
#include "report/collect/token_report.h"

static const GTimeSpan default_overlap = G_TIME_SPAN_HOUR;
static const GTimeSpan longest_life = G_TIME_SPAN_DAY * 366 * 1000;

/* Unlike in a filter, a duration counts forward. */
static bool read_expiry(const struct args *args, int64_t *expires, GError **error)
{
    const char *text = args_text(args, "expires");
    const int64_t now = g_get_real_time();
    GTimeSpan life = 0;
    if (!text)
        return true;
    if (duration_parse(text, &life))
        *expires = now + MIN(life, longest_life);
    else if (!read_time(args, "expires", expires, error))
        return false;
    return *expires > now ||
           fail(error, ERROR_USAGE,
                "--expires %s is not in the future; give a later date, or a duration such as 90d",
                format_time(*expires).text);
}

static bool read_overlap(const struct args *args, GTimeSpan *overlap, GError **error)
{
    const char *text = args_text(args, "overlap");
    return !text || (duration_parse_precise(text, overlap) && *overlap <= longest_life) ||
           fail(error, ERROR_USAGE,
                "--overlap takes a duration such as 0s, 10min or 2d, not \"%s\"", text);
}

static enum status print_secret(struct output *out, const char *secret, int64_t expires)
{
    if (!secret)
        return failure();
    print_line(out, STYLE_PLAIN, "%s", secret);
    if (expires != 0)
        print_diagnostic(out, "the token expires at %s", format_time(expires).text);
    return STATUS_OK;
}

static enum status run_add(struct output *out, const struct args *args, GError **error)
{
    struct token_request request = {
        .name = args_operands(args)[0],
        .reads = args_has(args, "read"),
        .components = args_texts(args, "component"),
        .tenant = args_text(args, "tenant"),
        .principal = args_text(args, "principal"),
        .sources = args_texts(args, "source"),
        .templates = args_texts(args, "template"),
    };
    g_autoptr(json_t) terms =
        read_expiry(args, &request.expires, error) ? token_terms_new(&request, error) : NULL;
    if (!terms)
        return failure();
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_WRITE, error);
    if (!store)
        return failure();
    record_admin_changes(out, args, store);
    g_autofree char *secret = token_add(store, terms, error);
    return print_secret(out, secret, request.expires);
}

static enum status run_rotate(struct output *out, const struct args *args, GError **error)
{
    struct token_rotation rotation = { args_operands(args)[0], .overlap = default_overlap };
    if (!read_overlap(args, &rotation.overlap, error) ||
        !read_expiry(args, &rotation.expires, error))
        return failure();
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_WRITE_EXISTING, error);
    if (!store)
        return failure();
    record_admin_changes(out, args, store);
    g_autofree char *secret = token_rotate(store, &rotation, error);
    if (secret && rotation.overlap > 0)
        print_diagnostic(out, "the old secret stops working by %s",
                         format_time(g_get_real_time() + rotation.overlap).text);
    return print_secret(out, secret, rotation.expires);
}

static enum status run_list(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(json_t) tokens = tokens_list(args_log_folder(args), args_has(args, "all"), error);
    if (!tokens)
        return failure();
    tokens_print(out, tokens, args_has(args, "json"));
    if (json_array_size(tokens) == 0)
        print_diagnostic(out, "no tokens in %s", args_log_folder(args));
    return STATUS_OK;
}

static enum status run_revoke(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(GError) unrecorded = NULL;
    if (!token_revoke(args_log_folder(args), args_operands(args)[0], &unrecorded, error))
        return failure();
    print_line(out, STYLE_PLAIN, "Revoked %s", args_operands(args)[0]);
    if (unrecorded)
        print_diagnostic(out, "warning: the revocation holds, but will be recorded later: %s",
                         unrecorded->message);
    else
        record_admin_changes(out, args, NULL);
    return STATUS_OK;
}

static const struct flag add_flags[] = {
    { "component", "NAME", "A component that it may report for", true },
    { "read", NULL, "It may run queries with --server, and send nothing", false },
    { "tenant", "NAME", "The only tenant that it may report for, or see", false },
    { "principal", "NAME", "The only principal that it may report for", false },
    { "source", "NAME", "A source that it may name; without any, it may name all", true },
    { "template", "NAME", "A template that it may use; without any, it may use all", true },
    { 0 },
};

static const struct flag expiry_flags[] = {
    { "expires", "TIME", "When it stops working: a date (in UTC), or a duration such as 90d",
      false },
    { 0 },
};

static const struct flag rotate_flags[] = {
    { "overlap", "DURATION", "How long the old secret still works (default: 1h)", false },
    { 0 },
};

static const struct flag list_flags[] = {
    { "all", NULL, "List revoked tokens too", false },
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
                "aalog token add gateway --component engine --template coding\n"
                "aalog token add acme-soc --read --tenant acme --expires 90d\n",
    .details = "The secret is shown this once; the log keeps only its hash.\n",
    .flags = { add_flags, expiry_flags },
    .run = run_add,
};

const struct command token_list_command = {
    .name = "token list",
    .group = GROUP_COLLECT,
    .summary = "List the tokens and their limits",
    .examples = "aalog token list\n"
                "aalog token list --all --json\n",
    .flags = { list_flags, json_flags },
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

const struct command token_rotate_command = {
    .name = "token rotate",
    .group = GROUP_COLLECT,
    .summary = "Give a token a new secret, and print it",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog token rotate proxy > proxy.token.new\n"
                "aalog token rotate acme-soc --overlap 2d --expires 90d\n",
    .details = "The token keeps its name and limits, and without --expires its expiry.\n"
               "For a secret that has leaked, give --overlap 0s.\n",
    .flags = { rotate_flags, expiry_flags },
    .run = run_rotate,
};
