#include "cli/flags/log_flags.h"
#include "cli/flags/tls_flags.h"
#include "cli/forward_check.h"
#include "cli/stop_request.h"
#include "collector/served_config.h"
#include "exporters/forwarder.h"
#include "report/collect/forward_report.h"

enum {
    DEFAULT_RETRY_SECONDS = 30
};

static enum status show_status(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(GArray) statuses = store ? forward_statuses(store, error) : NULL;
    if (!statuses)
        return failure();
    const char *const *wanted = args_texts(args, "to");
    for (guint i = statuses->len; *wanted && i-- > 0;) {
        const char *label = g_array_index(statuses, struct forward_status, i).state.label;
        bool is_wanted = false;
        for (const char *const *to = wanted; *to; to++) {
            g_autofree char *own = destination_label(&(struct destination){ .url = (char *)*to });
            is_wanted |= g_str_equal(own, label);
        }
        if (!is_wanted)
            g_array_remove_index(statuses, i);
    }
    if (statuses->len == 0)
        print_diagnostic(out, "%s has not been forwarded%s", store_folder(store),
                         *wanted ? " there" : "");
    const bool as_json = args_has(args, "json");
    if (args_has(args, "set-aside"))
        return set_aside_print(out, statuses, as_json, error) ? STATUS_OK : failure();
    sinks_print(out, statuses, as_json);
    return STATUS_OK;
}

static bool add_configured(GArray *chosen, const struct config *config, const char *name,
                           GError **error)
{
    const guint before = chosen->len;
    for (guint i = 0; i < config->sinks->len; i++) {
        const struct destination *sink = config->sinks->pdata[i];
        if (!name || g_str_equal(name, sink->name))
            g_array_append_vals(chosen, sink, 1);
    }
    /* The name is not repeated: it may be a mistyped URL with a login in it. */
    return chosen->len > before ||
           fail(error, ERROR_USAGE,
                "--to takes a URL, like otlp+https://HOST:PORT, or the NAME of a [sink NAME] in %s",
                config->path ? config->path : CONFIG_FILE);
}

/* Other sinks are left alone, since they may never have run, or have secrets that we lack. */
static bool add_with_set_aside(GArray *chosen, const struct args *args, const struct config *config,
                               GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(GArray) statuses = store ? forward_statuses(store, error) : NULL;
    for (guint i = 0; statuses && i < statuses->len; i++) {
        const struct cursor_state *state = &g_array_index(statuses, struct forward_status, i).state;
        if (state->set_aside > 0 && !add_configured(chosen, config, state->label, NULL))
            return fail(error, ERROR_USAGE,
                        "%s has records set aside, and is no configured sink; name one with --to",
                        state->label);
    }
    return statuses != NULL;
}

/* The destinations borrow their strings. */
static bool choose_destinations(GArray *chosen, const struct args *args,
                                const struct config *config, GError **error)
{
    struct destination given = {
        .secret_file = (char *)args_text(args, "secret-file"),
        .secret_env = (char *)args_text(args, "secret-env"),
        .headers_file = (char *)args_text(args, "headers-file"),
        .headers_env = (char *)args_text(args, "headers-env"),
        .pin_file = (char *)args_text(args, "tls-pin"),
        .ca_file = (char *)args_text(args, "tls-ca"),
        .cert_file = (char *)args_text(args, "tls-cert"),
        .key_file = (char *)args_text(args, "tls-key"),
        .allow_plaintext = args_has(args, "allow-plaintext"),
    };
    if (!args_has(args, "to") &&
        !(args_has(args, "resend") ? add_with_set_aside(chosen, args, config, error)
                                   : add_configured(chosen, config, NULL, error)))
        return false;
    unsigned urls = 0;
    for (const char *const *to = args_texts(args, "to"); *to; to++) {
        if (g_uri_peek_scheme(*to)) {
            given.url = (char *)*to;
            g_array_append_val(chosen, given);
            urls++;
        } else if (!add_configured(chosen, config, *to, error)) {
            return false;
        }
    }
    if ((given.secret_file || given.secret_env || given.headers_file || given.headers_env) &&
        urls != 1)
        return fail(
            error, ERROR_USAGE,
            "a secret or headers go with exactly one --to URL; give others theirs in [sink NAME]");
    return urls > 0 ||
           !(given.ca_file || given.cert_file || given.key_file || given.pin_file ||
             given.allow_plaintext) ||
           fail(error, ERROR_USAGE,
                "--allow-plaintext and the --tls flags go with a URL; a [sink NAME] has its own");
}

static enum forward_mode mode_of(const struct args *args)
{
    if (args_has(args, "resend"))
        return FORWARD_SET_ASIDE;
    return args_has(args, "once") ? FORWARD_ONCE : FORWARD_ALWAYS;
}

static bool is_stopping(void *context G_GNUC_UNUSED)
{
    return stop_requested();
}

static enum status wait_and_report(struct output *out, struct forwarder *forwarder,
                                   const struct destination *destination, const struct args *args)
{
    struct forward_outcome outcome;
    g_autoptr(GError) cause = NULL;
    const bool finished = forwarder_wait(forwarder, &outcome, &cause);
    g_autofree char *label = destination_label(destination);
    const struct forward_summary summary = { label, outcome.delivered, outcome.revised,
                                             outcome.set_aside, outcome.removed };
    forward_summary_print(out, &summary, args_has(args, "json"));
    if (!finished) {
        print_diagnostic(out, "%s", cause->message);
        return STATUS_FAILED;
    }
    return outcome.set_aside + outcome.removed > 0 && mode_of(args) != FORWARD_ALWAYS
               ? STATUS_FINDING
               : STATUS_OK;
}

static void free_forwarder(void *forwarder)
{
    forwarder_free(forwarder);
}

static enum status forward_to(struct output *out, const GArray *chosen, const struct args *args,
                              GError **error)
{
    uint64_t seconds = DEFAULT_RETRY_SECONDS;
    g_auto(LogReader) reader = { 0 };
    if (!args_number(args, "retry-for", &seconds, error) || !open_log(out, &reader, args, error))
        return failure();
    const struct forward_options options = {
        .mode = mode_of(args),
        .retry_for = mode_of(args) != FORWARD_ALWAYS || args_has(args, "retry-for")
                         ? (GTimeSpan)MIN(seconds, INT32_MAX) * G_TIME_SPAN_SECOND
                         : -1,
        .aliases = reader.aliases,
        .stopping = is_stopping,
        .notice = print_notice,
        .context = out,
    };
    const struct destination *destinations = &g_array_index(chosen, struct destination, 0);
    g_autoptr(GPtrArray) forwarders = g_ptr_array_new_with_free_func(free_forwarder);
    for (guint i = 0; i < chosen->len; i++) {
        struct forwarder *forwarder =
            forwarder_new(reader.store, &destinations[i], &options, error);
        if (!forwarder)
            return failure();
        g_ptr_array_add(forwarders, forwarder);
    }
    stop_request_listen();
    for (guint i = 0; i < chosen->len; i++)
        forwarder_start(forwarders->pdata[i]);
    enum status worst = STATUS_OK;
    for (guint i = 0; i < chosen->len; i++) {
        const enum status status =
            wait_and_report(out, forwarders->pdata[i], &destinations[i], args);
        worst = MAX(worst, status);
    }
    if (worst == STATUS_FAILED)
        g_set_error(error, AALOG_ERROR, ERROR_FAILED,
                    "not everything was delivered; the next run goes on from here");
    return worst;
}

static enum status run_forward(struct output *out, const struct args *args, GError **error)
{
    const int listings = args_has(args, "status") + args_has(args, "set-aside");
    if (listings + args_has(args, "once") + args_has(args, "resend") + args_has(args, "check") >
        1) {
        g_set_error(error, AALOG_ERROR, ERROR_USAGE,
                    "give one of --once, --status, --set-aside, --resend and --check");
        return failure();
    }
    if (listings > 0)
        return show_status(out, args, error);
    g_autoptr(Config) config =
        served_config_load(args_text(args, "config"), args_log_folder(args), error);
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(struct destination));
    if (!config || !choose_destinations(chosen, args, config, error))
        return failure();
    if (chosen->len == 0) {
        print_diagnostic(out, "no record is set aside");
        return STATUS_OK;
    }
    if (!args_has(args, "check"))
        return forward_to(out, chosen, args, error);
    if (chosen->len == 1)
        return forward_check(out, &g_array_index(chosen, struct destination, 0), args, error);
    g_set_error(error, AALOG_ERROR, ERROR_USAGE, "--check takes one sink; name it with --to");
    return failure();
}

static const struct flag forward_flags[] = {
    { .name = "to",
      .value = "NAME_OR_URL",
      .help = "A [sink NAME] or a URL (default: every configured sink)",
      .repeats = true },
    { .name = "once", .help = "Send what is committed, and exit 0 only if it was delivered" },
    { .name = "retry-for",
      .value = "SECONDS",
      .help = "Give up after failing that long (default: 30 with --once)" },
    { .name = "status", .help = "Show how far behind each sink is" },
    { .name = "set-aside", .help = "List the records that the sinks have refused" },
    { .name = "resend", .help = "Send those again; a running forwarder need not be stopped" },
    { .name = "check", .help = "Compare an OpenSearch index with the log; exit 1 if they differ" },
    { .name = "config", .value = "FILE", .help = "Default: the one that serve last ran with" },
    { .name = "secret-file", .value = "FILE", .help = "Holds the URL's token or login" },
    { .name = "secret-env", .value = "VARIABLE", .help = "Or this environment variable does" },
    { .name = "headers-file", .value = "FILE", .help = "Holds more HTTP headers, as Name: value" },
    { .name = "headers-env", .value = "VARIABLE", .help = "Or this environment variable does" },
    TLS_FLAG_ROWS,
    { 0 },
};

const struct command forward_command = {
    .name = "forward",
    .group = GROUP_EXPORT,
    .summary = "Send records and signed checkpoints to a SIEM, without loss",
    .examples = "aalog forward --to otlp+http://127.0.0.1:4318 --once\n"
                "aalog forward --to splunk+https://splunk.example:8088 --secret-file token\n"
                "aalog forward --status\n"
                "aalog forward --to siem --resend\n",
    .details = "Each name or URL keeps a cursor, and goes on from there until it is stopped.\n"
               "--once and --resend exit 1 if a record was set aside, and 3 if they gave up.\n",
    .flags = { forward_flags, json_flags },
    .secret_operands = true,
    .run = run_forward,
};
