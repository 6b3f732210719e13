#include "enforce/squid/squid_helper.h"
#include "base/duration.h"
#include "cli/flags/tls_flags.h"
#include "enforce/squid/squid_protocol.h"
#include "net/client/token_file.h"

#include <unistd.h>

static const GTimeSpan default_timeout = 5 * G_TIME_SPAN_SECOND;

static bool parse_timeout(const char *text, GTimeSpan *timeout, GError **error)
{
    return !text || (duration_parse_precise(text, timeout) && *timeout > 0) ||
           fail(error, ERROR_USAGE, "--timeout takes a duration, such as 5s");
}

static bool check_collector(const char *url, const char *token, GError **error)
{
    if (!url)
        return fail(error, ERROR_USAGE, "name the collector with --to URL");
    if (!client_check_url(url, error))
        return fail_within(error, "--to: ");
    return token || fail(error, ERROR_USAGE, "give an engine's token with --token-file FILE");
}

static enum status run_squid_helper(struct output *out, const struct args *args, GError **error)
{
    g_autofree char *token = NULL;
    struct squid_helper_options options = {
        .url = args_text(args, "to"),
        .token_file = args_text(args, "token-file"),
        .connection = tls_options(args),
        .timeout = default_timeout,
        .notice = print_notice,
        .context = out,
    };
    if (!parse_timeout(args_text(args, "timeout"), &options.timeout, error) ||
        !token_file_read(options.token_file, &token, error) ||
        !check_collector(options.url, token, error))
        return failure();
    options.token = token;
    return squid_helper_run(&options, STDIN_FILENO, out->results, error) ? STATUS_OK : failure();
}

static const struct flag squid_helper_flags[] = {
    { .name = "to", .value = "URL", .help = "The collector, such as https://HOST:PORT" },
    { .name = "token-file", .value = "FILE", .help = "Holds the token (default: $AALOG_TOKEN)" },
    { .name = "timeout",
      .value = "DURATION",
      .help = "Deny after waiting this long (default: 5s)" },
    TLS_FLAG_ROWS,
    { 0 },
};

const struct command squid_helper_command = {
    .name = "squid-helper",
    .group = GROUP_COLLECT,
    .summary = "Let Squid ask a collector whether to allow each request",
    .examples = "aalog squid-helper --to https://aalog.example:4318 --token-file engine.token\n",
    .details =
        "Squid runs it as an external_acl_type, with this FORMAT:\n"
        "  " SQUID_FORMAT "\n"
        "The proxy login is the task's credential, and the token needs the component engine.\n"
        "Whatever is unknown or fails is denied. examples/squid.conf is a whole configuration.\n",
    .flags = { squid_helper_flags },
    .run = run_squid_helper,
};
