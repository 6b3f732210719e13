#include "cli/flags/harness_flags.h"

#include "cli/flags/tls_flags.h"
#include "enforce/setup/harness_config.h"
#include "net/client/token_file.h"
#include "report/output.h"

const struct flag harness_flags[] = {
    { "config", "FILE", "Take the flags that are not given from this file, as setup wrote it",
      false },
    { "template", "NAME", "The task's template", false },
    { "principal", "NAME", "On whose behalf the agent acts", false },
    { "actor", "NAME", "The agent", false },
    { "task", "ID", "Join this task (default: $AALOG_TASK), which only task-end or expiry ends",
      false },
    { "enforce", NULL, "Deny what the template does not grant; without it, only record", false },
    { "offline", "DURATION", "With --to, go on enforcing for this long while the collector is away",
      false },
    { "tools", "FILE", "The effects and resources of further tools", true },
    { 0 },
};

const struct flag outbox_flags[] = {
    { "to", "URL", "Record at this collector, and take templates from it", false },
    { "token-file", "FILE", "Holds its token (default: $AALOG_TOKEN)", false },
    TLS_FLAG_ROWS,
    { 0 },
};

const struct flag default_config_flags[] = {
    { "config", "FILE", "Take missing flags from this file (default: ~/.config/aalog/harness.ini)",
      false },
    { 0 },
};

static bool takes_flags(const struct args *args, const struct flag *list)
{
    for (size_t i = 0; i < FLAG_LISTS_MAX; i++)
        if (args_command(args)->flags[i] == list)
            return true;
    return false;
}

static void add_default(const char *flag, const char *value, void *args)
{
    args_add_default(args, flag, value);
}

static bool read_offline(const struct args *args, int64_t *period, GError **error)
{
    return args_remote(args) || !takes_flags(args, harness_flags) ||
           offline_period_parse(args_text(args, "offline"), args_has(args, "to"),
                                args_has(args, "enforce"), period, error);
}

static bool apply_config(struct args *args, GError **error)
{
    const bool has_default = takes_flags(args, default_config_flags);
    if (args_remote(args) || (!has_default && !takes_flags(args, harness_flags)))
        return true;
    g_autofree char *usual = has_default ? harness_config_default_path() : NULL;
    if (usual && !args_has(args, "config") && g_file_test(usual, G_FILE_TEST_EXISTS)) {
        args_add_default(args, "config", usual);
        /* A file that nobody named must not outrank the environment. */
        if (!is_blank(g_getenv("AALOG_DIR")))
            args_add_default(args, "log", g_getenv("AALOG_DIR"));
    }
    if (!args_has(args, "config"))
        return true;
    g_autoptr(HarnessConfig) config = harness_config_read(args_text(args, "config"), error);
    if (config)
        harness_config_visit(config, add_default, args);
    return config != NULL;
}

bool harness_apply_config(struct args *args, GError **error)
{
    int64_t period = 0;
    return apply_config(args, error) && read_offline(args, &period, error);
}

const char *harness_named_task(const struct args *args)
{
    const char *task = args_has(args, "task") ? args_text(args, "task") : g_getenv("AALOG_TASK");
    return task && *task ? task : NULL;
}

bool harness_prepare(struct output *out, struct harness *harness, const struct args *args,
                     const char *task, const char *actor, GError **error)
{
    harness->tools = tool_map_load(args_texts(args, "tools"), error);
    if (!harness->tools || !token_file_read(args_text(args, "token-file"), &harness->token, error))
        return false;
    if (args_has(args, "config"))
        harness->config_file = g_canonicalize_filename(args_text(args, "config"), NULL);
    harness->options = (struct gate_options){
        .outbox = { .folder = args_log_folder(args),
                    .url = args_text(args, "to"),
                    .token = harness->token,
                    .token_file = args_text(args, "token-file"),
                    .sender = harness->sender,
                    .connection = tls_options(args) },
        .task = task,
        .template = args_text(args, "template"),
        .principal = args_text(args, "principal"),
        .actor = args_has(args, "actor") ? args_text(args, "actor") : actor,
        .config_file = harness->config_file,
        .enforce = args_has(args, "enforce"),
        .notice = print_notice,
        .context = out,
    };
    return read_offline(args, &harness->options.offline, error);
}

bool harness_open(struct harness *harness, GError **error)
{
    harness->gate = gate_open(&harness->options, error);
    return harness->gate != NULL;
}

void harness_clear(struct harness *harness)
{
    gate_close(harness->gate);
    tool_map_free(harness->tools);
    g_free(harness->token);
    g_free(harness->config_file);
}
