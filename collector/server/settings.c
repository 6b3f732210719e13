#include "collector/server/settings.h"

#include "store/secret_patterns.h"
#include "store/selection.h"

struct mapping *import_mapping(const struct import_config *import, GError **error)
{
    g_autoptr(Mapping) mapping = mapping_new();
    for (guint i = 0; import && i < import->options->len; i += 2)
        if (!mapping_add(mapping, import->options->pdata[i], import->options->pdata[i + 1], error))
            return NULL;
    return g_steal_pointer(&mapping);
}

static bool check_imports(const struct config *config, GError **error)
{
    for (guint i = 0; i < config->imports->len; i++) {
        const struct import_config *import = config->imports->pdata[i];
        const struct source_format *format = source_format_find(import->format, error);
        g_autoptr(Mapping) mapping = format ? import_mapping(import, error) : NULL;
        if (!mapping || !mapping_check(mapping, format, error))
            return fail_within(error, "%s: [import %s]: ", config->path, import->name);
    }
    return true;
}

static void free_redactor(void *redactor)
{
    redactor_free(redactor);
}

static bool load_tools(struct settings *settings, const char *const *given, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (settings->config->serve.tools)
        g_strv_builder_add(builder, settings->config->serve.tools);
    for (; *given; given++)
        g_strv_builder_add(builder, *given);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    if (!paths[0])
        return true;
    settings->tools = tool_map_load((const char *const *)paths, error);
    return settings->tools != NULL;
}

struct settings *settings_load(const char *config_path, const char *folder,
                               const char *const *tools, GError **error)
{
    g_autoptr(Settings) settings = g_atomic_rc_box_new0(struct settings);
    settings->spare_redactors = g_async_queue_new_full(free_redactor);
    settings->config = config_load(config_path, folder, error);
    if (!settings->config || !check_imports(settings->config, error) ||
        !load_tools(settings, tools, error))
        return NULL;
    settings->patterns = secret_patterns_load(folder, NULL, error);
    return settings->patterns ? g_steal_pointer(&settings) : NULL;
}

struct settings *settings_ref(struct settings *settings)
{
    return g_atomic_rc_box_acquire(settings);
}

static void settings_clear(void *box)
{
    struct settings *settings = box;
    g_async_queue_unref(settings->spare_redactors);
    g_strfreev(settings->patterns);
    tool_map_free(settings->tools);
    config_free(settings->config);
}

void settings_unref(struct settings *settings)
{
    if (settings)
        g_atomic_rc_box_release_full(settings, settings_clear);
}

struct redactor *settings_borrow_redactor(struct settings *settings, const struct digest_key *key,
                                          GError **error)
{
    struct redactor *spare = g_async_queue_try_pop(settings->spare_redactors);
    return spare ? spare : redactor_new(key, (const char *const *)settings->patterns, error);
}

void settings_return_redactor(struct settings *settings, struct redactor *redactor)
{
    g_async_queue_push(settings->spare_redactors, redactor);
}
