#include "enforce/setup/config_checks.h"

#include "enforce/remote/kept_state.h"
#include "enforce/remote/outbox_destination.h"
#include "enforce/remote/state_request.h"
#include "enforce/setup/hook_line.h"
#include "event/tools/tools.h"
#include "net/client/collector_client.h"
#include "net/client/token_file.h"
#include "query/registry.h"

static const GTimeSpan answer_time_max = 3 * G_TIME_SPAN_SECOND;

const char *config_log_folder(const struct harness_config *config, const char *usual)
{
    return config->log ? config->log : usual;
}

static struct client_options connection_of(const struct harness_config *config)
{
    return (struct client_options){
        .ca_file = config->tls_ca,
        .certificate_file = config->tls_cert,
        .key_file = config->tls_key,
        .pin_file = config->tls_pin,
        .allow_plaintext = config->allow_plaintext,
    };
}

/* They borrow `*token`, which the caller frees. Another check says why it cannot be read. */
static struct outbox_options outbox_options_of(const struct harness_config *config,
                                               const char *usual, char **token)
{
    (void)!token_file_read(config->token_file, token, NULL);
    return (struct outbox_options){ config_log_folder(config, usual),
                                    config->to,
                                    *token,
                                    config->token_file,
                                    .connection = connection_of(config),
                                    .sender = COMPONENT_HARNESS };
}

bool config_create_log(const struct harness_config *config, const char *usual, GError **error)
{
    g_autofree char *token = NULL;
    const struct outbox_options options = outbox_options_of(config, usual, &token);
    g_autoptr(Outbox) outbox =
        config->to ? outbox_open(&options, kept_state_take_over, error) : NULL;
    g_autoptr(Store) store = config->to ? NULL : store_open(options.folder, STORE_WRITE, error);
    return outbox || store;
}

bool config_check_outbox(const struct harness_config *config, const char *usual,
                         uint64_t *waiting_bytes, char **trouble, char **others, GError **error)
{
    g_autofree char *token = NULL;
    const struct outbox_options options = outbox_options_of(config, usual, &token);
    g_autoptr(Outbox) outbox = outbox_open(&options, NULL, error);
    if (!outbox)
        return false;
    *waiting_bytes = outbox_waiting_bytes(outbox);
    *trouble = outbox_take_delivery_trouble(outbox);
    *others = outbox_describe_others(outbox, 0);
    return true;
}

char *config_state_folder(const struct harness_config *config, const char *usual)
{
    g_autofree char *token = NULL;
    const struct outbox_options options = outbox_options_of(config, usual, &token);
    return kept_state_folder(&options);
}

bool config_check_offline(const struct harness_config *config, GError **error)
{
    int64_t period = 0;
    return offline_period_parse(config->offline, config->to != NULL, config->enforce, &period,
                                error);
}

bool config_check_tools(const struct harness_config *config, GError **error)
{
    struct tool_map *tools = tool_map_load((const char *const *)config->tools->pdata, error);
    tool_map_free(tools);
    return tools != NULL;
}

static bool is_past(void *deadline)
{
    return g_get_monotonic_time() > *(const int64_t *)deadline;
}

/* A harness waits no longer for its collector. `deadline` must outlast the client. */
static struct collector_client *open_collector(const struct harness_config *config,
                                               int64_t *deadline, GError **error)
{
    *deadline = g_get_monotonic_time() + answer_time_max;
    struct client_options connection = connection_of(config);
    connection.cancelled = is_past;
    connection.context = deadline;
    g_autofree char *token = NULL;
    if (!token_file_read(config->token_file, &token, error))
        return NULL;
    return collector_client_new(config->to, token, &connection, error);
}

bool config_check_connection(const struct harness_config *config, GError **error)
{
    int64_t deadline = 0;
    g_autoptr(CollectorClient) collector = open_collector(config, &deadline, error);
    return collector != NULL;
}

/* As a harness gets them, which names this template or none. */
static struct registry *fetch_templates(struct collector_client *collector, const char *name,
                                        GError **error)
{
    const struct state_request request = { ANY_TASK, .template = name };
    g_auto(StateAnswer) answer = state_request_send(collector, &request, error);
    g_autoptr(Registry) registry = registry_new();
    return answer.document && registry_merge(registry, answer.templates, error)
               ? g_steal_pointer(&registry)
               : NULL;
}

bool config_check_collector(const struct harness_config *config, GError **error)
{
    int64_t deadline = 0;
    g_autoptr(CollectorClient) collector = open_collector(config, &deadline, error);
    struct bytes no_events = { (const uint8_t *)"", 0 };
    g_auto(Receipt) receipt = { 0 };
    if (!collector || !collector_send_events(collector, &no_events, &receipt, error))
        return false;
    g_autoptr(Registry) baselines = fetch_templates(collector, NULL, error);
    return baselines != NULL;
}

static int64_t version_at_collector(const struct harness_config *config, GError **error)
{
    int64_t deadline = 0;
    g_autoptr(CollectorClient) collector = open_collector(config, &deadline, error);
    g_autoptr(Registry) registry =
        collector ? fetch_templates(collector, config->template, error) : NULL;
    const struct template *template =
        registry ? registry_find_at(registry, config->template, INT64_MAX) : NULL;
    if (!registry)
        fail_within(error, "the collector: ");
    else if (!template)
        fail(error, ERROR_FAILED, "the collector has no template \"%s\"", config->template);
    return template ? template->version : -1;
}

static struct registry *load_registry(const char *folder, GError **error)
{
    if (!store_exists(folder))
        return registry_new();
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    g_autoptr(RecordSource) source = snapshot ? record_source_from_snapshot(snapshot) : NULL;
    return source ? registry_load(source, error) : NULL;
}

int64_t config_template_version(const struct harness_config *config, const char *usual,
                                GError **error)
{
    if (config->to)
        return version_at_collector(config, error);
    g_autoptr(Registry) registry = load_registry(config_log_folder(config, usual), error);
    if (!registry || !registry_versions(registry, config->template, error))
        return -1;
    return registry_find_at(registry, config->template, INT64_MAX)->version;
}

char *config_log_flag(const struct harness_config *config, const char *usual)
{
    if (!config->log || g_str_equal(config->log, usual) || is_same_file(config->log, usual))
        return g_strdup("");
    g_autofree char *quoted = quote_for_shell(config->log);
    return g_strconcat(" --log ", quoted, NULL);
}

char *config_file_flag(const char *path)
{
    g_autofree char *usual = harness_config_default_path();
    g_autofree char *absolute = g_canonicalize_filename(usual, NULL);
    g_autofree char *quoted = quote_for_shell(path);
    return g_str_equal(path, absolute) ? g_strdup("") : g_strconcat(" --config ", quoted, NULL);
}

char *config_template_advice(const struct harness_config *config, const char *usual)
{
    g_autofree char *flag = config->to ? g_strdup("") : config_log_flag(config, usual);
    g_autofree char *file = config_file_flag(config->path);
    return g_strdup_printf(
        "%s \"aalog template starter coding > coding.json\" and \"aalog template "
        "add coding.json%s\", then \"aalog setup%s --template coding%s\"",
        config->to ? "On the collector's machine, run" : "Run", flag, file,
        config->enforce ? " --enforce" : "");
}
