#include "cli/flags/harness_flags.h"
#include "cli/flags/tls_flags.h"
#include "net/client/token_file.h"
#include "report/output.h"

static enum status run_deliver(struct output *out, const struct args *args, GError **error)
{
    g_autofree char *token = NULL;
    if (!(args_has(args, "to") || fail(error, ERROR_USAGE, "name the collector with --to URL")) ||
        !token_file_read(args_text(args, "token-file"), &token, error))
        return failure();
    const struct outbox_options options = {
        .folder = args_log_folder(args),
        .url = args_text(args, "to"),
        .token = token,
        .connection = tls_options(args),
        .destination = args_operands(args)[0],
    };
    if (!outbox_redirect(&options, error))
        return failure();
    g_autoptr(json_t) result = json_pack("{ss}", "delivered", options.destination);
    if (args_has(args, "json"))
        print_json(out, result);
    else
        print_line(out, STYLE_PLAIN, "Delivered the events of %s.", options.destination);
    return STATUS_OK;
}

const struct command deliver_command = {
    .name = "deliver",
    .group = GROUP_COLLECT,
    .summary = "Send the events that a harness queued for an earlier token",
    .operands = "DESTINATION",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog deliver 3fa1c09be2d47a65 --to https://log.example.com --token-file token\n",
    .details = "aalog doctor names the destinations for which events wait. They are stored under\n"
               "the token that you give, so give one with the same tenant and limits.\n",
    .flags = { outbox_flags },
    .run = run_deliver,
};
