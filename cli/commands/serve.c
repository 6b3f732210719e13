#include "cli/args.h"
#include "cli/flags/source_flags.h"
#include "collector/admin/token_entries.h"
#include "collector/server/service.h"
#include "collector/supervision/preflight.h"
#include "report/output.h"

static void warn_without_tokens(struct output *out, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) tokens = tokens_list(folder, false, &error);
    if (!tokens)
        print_diagnostic(out, "warning: %s", error->message);
    else if (json_array_size(tokens) == 0)
        print_diagnostic(out,
                         "warning: nobody can send events yet; \"aalog token add\" makes a token");
}

static enum status run_check(const struct service_options *options, GError **error)
{
    if (!preflight_check(options, error))
        return failure();
    print_line(options->out, STYLE_GOOD, "The configuration is valid.");
    warn_without_tokens(options->out, options->folder);
    return STATUS_OK;
}

static enum status run_serve(struct output *out, const struct args *args, GError **error)
{
    const struct service_options options = {
        .folder = args_log_folder(args),
        .config_path = args_text(args, "config"),
        .listen = args_text(args, "listen"),
        .allow_plaintext = args_has(args, "allow-plaintext"),
        .tools = args_texts(args, "tools"),
        .out = out,
    };
    if (args_has(args, "check"))
        return run_check(&options, error);
    g_autoptr(Service) service = service_new(&options, error);
    if (!service)
        return failure();
    print_line(out, STYLE_PLAIN, "listening on %s", service_url(service));
    if (!output_flush(out, error))
        return failure();
    warn_without_tokens(out, options.folder);
    return service_run(service, error) ? STATUS_OK : failure();
}

static const struct flag serve_flags[] = {
    { .name = "listen", .value = "HOST:PORT", .help = "Default 127.0.0.1:4318; port 0 picks one" },
    { .name = "config", .value = "FILE", .help = "Default: aalog.ini in the log's folder" },
    { .name = "allow-plaintext", .help = "Listen beyond loopback even without TLS" },
    { .name = "check",
      .help = "Only check the configuration and its files; start and write nothing" },
    TOOLS_FLAG_ROW,
    { 0 },
};

const struct command serve_command = {
    .name = "serve",
    .group = GROUP_COLLECT,
    .summary = "Take events over HTTP and gRPC",
    .examples = "aalog serve\n"
                "aalog serve --listen 127.0.0.1:0\n"
                "aalog serve --config /etc/aalog.ini\n"
                "aalog serve --config /etc/aalog.ini --check\n",
    .details =
        "Senders need a token from \"aalog token add\". A 200 follows the durable commit; after\n"
        "a 503, send again. SIGTERM finishes the requests that have begun, and SIGHUP reloads\n"
        "the configuration, the certificate, the tool maps and the secret patterns.\n",
    .flags = { serve_flags },
    .run = run_serve,
};
