#include "collector/config.h"

#include "base/file.h"
#include "base/ini.h"
#include "collector/sources/mapping/mapping.h"
#include "net/client/destination.h"
#include "store/db/folder.h"

static const char *const no_items[] = { NULL };

static const struct config defaults = {
    .serve.listen = "127.0.0.1:4318",
    .limits = {
        .body_bytes = 64 << 20,
        .header_bytes = 32 << 10,
        .buffered_bytes = 128 << 20,
        .connections = 1000,
        .header_seconds = 10,
        .body_seconds = 60,
        .idle_seconds = 120,
    },
    .query_memory = 512 << 20,
 .coverage.expect = no_items,
    .checkpoint.every = G_TIME_SPAN_MINUTE,
};

#define AT(member) offsetof(struct config, member)

static const struct ini_key serve_keys[] = {
    { "listen", INI_TEXT, AT(serve.listen) },
    { "public_url", INI_TEXT, AT(serve.public_url) },
    { "allow_plaintext", INI_SWITCH, AT(serve.allow_plaintext) },
    { "public_metrics", INI_SWITCH, AT(serve.public_metrics) },
    { "tools", INI_PATH, AT(serve.tools) },
    { 0 },
};

static const struct ini_key tls_keys[] = {
    { "certificate", INI_PATH, AT(tls.certificate) },
    { "key", INI_PATH, AT(tls.key) },
    { "client_ca", INI_PATH, AT(tls.client_ca) },
    { 0 },
};

static const struct ini_key limits_keys[] = {
    { "body_size", INI_SIZE, AT(limits.body_bytes) },
    { "header_size", INI_SIZE, AT(limits.header_bytes) },
    { "buffered_size", INI_SIZE, AT(limits.buffered_bytes) },
    { "connections", INI_COUNT, AT(limits.connections) },
    { "header_timeout", INI_SECONDS, AT(limits.header_seconds) },
    { "body_timeout", INI_SECONDS, AT(limits.body_seconds) },
    { "idle_timeout", INI_SECONDS, AT(limits.idle_seconds) },
    { "query_memory", INI_SIZE, AT(query_memory) },
    { 0 },
};

static const struct ini_key coverage_keys[] = {
    { "expect", INI_LIST, AT(coverage.expect) },
    { "silence", INI_DURATION, AT(coverage.silence) },
    { 0 },
};

static const struct ini_key retention_keys[] = {
    { "keep", INI_RETENTION, AT(retention.keep) },
    { "minimum", INI_RETENTION, AT(retention.minimum) },
    { 0 },
};

static const struct ini_key checkpoint_keys[] = {
    { "publish", INI_PATH, AT(checkpoint.publish) },
    { "every", INI_DURATION, AT(checkpoint.every) },
    { 0 },
};

static const struct ini_key import_keys[] = {
    { "format", INI_TEXT, offsetof(struct import_config, format) },
    { 0 },
};

static const struct ini_key sink_keys[] = {
    { "url", INI_TEXT, offsetof(struct destination, url) },
    { "secret_file", INI_PATH, offsetof(struct destination, secret_file) },
    { "secret_env", INI_TEXT, offsetof(struct destination, secret_env) },
    { "headers_file", INI_PATH, offsetof(struct destination, headers_file) },
    { "headers_env", INI_TEXT, offsetof(struct destination, headers_env) },
    { "allow_plaintext", INI_SWITCH, offsetof(struct destination, allow_plaintext) },
    { "tls_ca", INI_PATH, offsetof(struct destination, ca_file) },
    { "tls_cert", INI_PATH, offsetof(struct destination, cert_file) },
    { "tls_key", INI_PATH, offsetof(struct destination, key_file) },
    { "tls_pin", INI_PATH, offsetof(struct destination, pin_file) },
    { 0 },
};

static void *add_sink(void *target, const char *name)
{
    struct config *config = target;
    struct destination *sink = g_new0(struct destination, 1);
    sink->name = g_strdup(name);
    g_ptr_array_add(config->owned, sink->name);
    g_ptr_array_add(config->sinks, sink);
    return sink;
}

static void *add_import(void *target, const char *name)
{
    struct config *config = target;
    struct import_config *import = g_new(struct import_config, 1);
    *import = (struct import_config){
        .name = name,
        .format = name,
        .options = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(config->imports, import);
    return import;
}

static void import_free(void *element)
{
    struct import_config *import = element;
    g_ptr_array_unref(import->options);
    g_free(import);
}

/* It is tried here, so that a mistake is reported with its line. */
static bool take_mapping_option(void *target, const char *option, const char *argument,
                                GError **error)
{
    struct import_config *import = target;
    g_ptr_array_add(import->options, g_strdup(option));
    g_ptr_array_add(import->options, g_strdup(argument));
    g_autoptr(Mapping) probe = mapping_new();
    return mapping_add(probe, option, argument, error);
}

static const struct ini_section sections[] = {
    { .name = "serve", .keys = serve_keys },
    { .name = "tls", .keys = tls_keys },
    { .name = "limits", .keys = limits_keys },
    { .name = "coverage", .keys = coverage_keys },
    { .name = "retention", .keys = retention_keys },
    { .name = "checkpoint", .keys = checkpoint_keys },
    { .name = "sink", .keys = sink_keys, .add = add_sink },
    { .name = "import",
      .keys = import_keys,
      .add = add_import,
      .repeating = mapping_options,
      .take = take_mapping_option },
    { 0 },
};

static bool is_base_url(const char *text)
{
    g_autoptr(GUri) url = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    return url && (g_str_has_prefix(text, "https://") || g_str_has_prefix(text, "http://")) &&
           g_uri_get_host(url)[0] && !strpbrk(text, "@?# ");
}

static bool check_together(const struct config *config, GError **error)
{
    if (config->serve.public_url && !is_base_url(config->serve.public_url))
        return fail(error, ERROR_USAGE,
                    "%s: in [serve], public_url must be a URL such as https://aalog.example:4318, "
                    "without a login, query or fragment",
                    config->path);
    const struct server_tls *tls = &config->tls;
    if ((tls->certificate || tls->key || tls->client_ca) && !(tls->certificate && tls->key))
        return fail(error, ERROR_USAGE, "%s: [tls] needs both certificate and key", config->path);
    if (config->retention.keep > 0 && config->retention.keep < config->retention.minimum)
        return fail(error, ERROR_USAGE, "%s: in [retention], keep must be at least minimum",
                    config->path);
    if (config->limits.buffered_bytes < config->limits.body_bytes)
        return fail(error, ERROR_USAGE, "%s: in [limits], buffered_size must be at least body_size",
                    config->path);
    for (guint i = 0; i < config->sinks->len; i++) {
        const struct destination *sink = config->sinks->pdata[i];
        if (!sink->url)
            return fail(error, ERROR_USAGE, "%s: [sink %s] needs a url", config->path, sink->name);
    }
    return true;
}

struct config *config_load(const char *path, const char *log_folder, GError **error)
{
    g_autoptr(Config) config = g_memdup2(&defaults, sizeof defaults);
    config->imports = g_ptr_array_new_with_free_func(import_free);
    config->sinks = g_ptr_array_new_with_free_func(g_free);
    config->owned = g_ptr_array_new_with_free_func(g_free);
    if (!path && !folder_has(log_folder, CONFIG_FILE))
        return g_steal_pointer(&config);

    config->path = path ? g_strdup(path) : g_build_filename(log_folder, CONFIG_FILE, NULL);
    config->text = file_read_text(config->path, ERROR_USAGE, error);
    if (!config->text ||
        !ini_read(config->path, config->text, sections, config, config->owned, error) ||
        !check_together(config, error))
        return NULL;
    return g_steal_pointer(&config);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->imports);
    g_ptr_array_unref(config->sinks);
    g_ptr_array_unref(config->owned);
    g_free(config->text);
    g_free(config->path);
    g_free(config);
}

const struct import_config *config_import(const struct config *config, const char *name)
{
    for (guint i = 0; i < config->imports->len; i++) {
        const struct import_config *import = config->imports->pdata[i];
        if (g_str_equal(import->name, name))
            return import;
    }
    return NULL;
}

static json_t *seconds_if_set(int64_t span)
{
    return span > 0 ? json_integer(span / G_TIME_SPAN_SECOND) : NULL;
}

json_t *config_policy(const struct config *config)
{
    return json_pack("{so* so* so*}", "keep_seconds", seconds_if_set(config->retention.keep),
                     "minimum_seconds", seconds_if_set(config->retention.minimum),
                     "publish_seconds",
                     seconds_if_set(config->checkpoint.publish ? config->checkpoint.every : 0));
}
