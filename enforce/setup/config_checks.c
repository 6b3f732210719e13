#include "enforce/setup/config_checks.h"

#include "enforce/recorder.h"
#include "enforce/setup/hook_line.h"
#include "event/tools/tools.h"
#include "net/client/collector_client.h"
#include "net/client/token_file.h"

static const GTimeSpan answer_time_max = 3 * G_TIME_SPAN_SECOND;

char *config_store_folder(const struct harness_config *config, const char *usual)
{
    return g_build_filename(config->log ? config->log : usual, config->to ? OUTBOX_FOLDER : NULL,
                            NULL);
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
    const struct client_options connection = {
        .ca_file = config->tls_ca,
        .certificate_file = config->tls_cert,
        .key_file = config->tls_key,
        .pin_file = config->tls_pin,
        .allow_plaintext = config->allow_plaintext,
        .cancelled = is_past,
        .context = deadline,
    };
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

bool config_check_collector(const struct harness_config *config, GError **error)
{
    int64_t deadline = 0;
    g_autoptr(CollectorClient) collector = open_collector(config, &deadline, error);
    struct bytes no_events = { (const uint8_t *)"", 0 };
    g_auto(Receipt) receipt = { 0 };
    return collector && collector_send_events(collector, &no_events, &receipt, error);
}

static int64_t version_at_collector(const struct harness_config *config, GError **error)
{
    int64_t deadline = 0;
    g_autoptr(CollectorClient) collector = open_collector(config, &deadline, error);
    g_autofree char *name = g_uri_escape_string(config->template, NULL, false);
    g_autofree char *route = g_strconcat("/v1/templates/", name, NULL);
    g_autoptr(json_t) document = collector ? collector_get(collector, route, error) : NULL;
    g_autoptr(Template) template = document ? template_from_json(document, error) : NULL;
    if (!template)
        fail_within(error, "the collector: ");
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
    g_autofree char *folder = config_store_folder(config, usual);
    g_autoptr(Registry) registry = load_registry(folder, error);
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
