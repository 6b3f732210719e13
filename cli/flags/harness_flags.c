#include "cli/flags/harness_flags.h"

#include "cli/flags/tls_flags.h"
#include "net/client/token_file.h"
#include "report/output.h"

const struct flag harness_flags[] = {
    { "template", "NAME", "The task's template", false },
    { "principal", "NAME", "On whose behalf the agent acts", false },
    { "actor", "NAME", "The agent", false },
    { "task", "ID", "Join this task (default: $AALOG_TASK), which only task-end or expiry ends",
      false },
    { "enforce", NULL, "Deny what the template does not grant; without it, only record", false },
    { "tools", "FILE", "The effects and resources of further tools", true },
    { 0 },
};

const struct flag outbox_flags[] = {
    { "to", "URL", "Record at this collector, and take templates from it", false },
    { "token-file", "FILE", "Holds its token (default: $AALOG_TOKEN)", false },
    TLS_FLAG_ROWS,
    { 0 },
};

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
        .enforce = args_has(args, "enforce"),
        .notice = print_notice,
        .context = out,
    };
    return true;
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
}
