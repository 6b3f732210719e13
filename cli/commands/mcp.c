#include "base/random.h"
#include "cli/flags/harness_flags.h"
#include "cli/process.h"
#include "enforce/conversation/client_process.h"
#include "enforce/mcp/mcp_proxy.h"
#include "report/output.h"

#include <unistd.h>

/* A version 4 UUID. GLib's would seed the generator that every worker inherits. */
static char *new_task_id(void)
{
    uint16_t part[8];
    random_fill(part, sizeof part);
    return g_strdup_printf("%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", part[0], part[1], part[2],
                           part[3] & 0xfffU, (part[4] & 0x3fffU) | 0x8000U, part[5], part[6],
                           part[7]);
}

static bool check_strict_flags(const struct args *args, GError **error)
{
    const char *name = args_text(args, "server-name");
    if (args_has(args, "strict-tools") && !args_has(args, "enforce"))
        return fail(error, ERROR_USAGE, "--strict-tools needs --enforce");
    if (name && !args_has(args, "strict-tools"))
        return fail(error, ERROR_USAGE, "--server-name needs --strict-tools");
    return !name || g_regex_match_simple("\\A[A-Za-z0-9_.-]{1,64}\\z", name, 0, 0) ||
           fail(error, ERROR_USAGE, "--server-name takes up to 64 letters, digits, _, . and -");
}

static enum status run_mcp(struct output *out, const struct args *args, GError **error)
{
    if (!check_strict_flags(args, error))
        return failure();
    const char *named = harness_named_task(args);
    g_autofree char *task = named ? g_strdup(named) : new_task_id();
    g_auto(Harness) harness = { .sender = COMPONENT_HARNESS };
    if (!harness_prepare(out, &harness, args, task, NULL, error))
        return failure();
    if (!named)
        print_diagnostic(out, "task %s", task);
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *process = client_process_name(getpid());
    harness.options.home = g_getenv("HOME");
    harness.options.cwd = cwd;
    const struct mcp_proxy_options proxy = {
        .from_client = STDIN_FILENO,
        .to_client = STDOUT_FILENO,
        .mcp = { .gate = harness.options,
                 .tools = harness.tools,
                 .is_own_task = !named,
                 .process = process,
                 .session = client_process_variable("CLAUDE_CODE_SESSION_ID"),
                 .command = args_operands(args),
                 .server_name = args_text(args, "server-name"),
                 .has_strict_tools = args_has(args, "strict-tools") },
        .umask = process_original_umask(),
    };
    return mcp_proxy_run(&proxy, error) ? STATUS_OK : failure();
}

static enum status run_task_end(struct output *out, const struct args *args, GError **error)
{
    const char *name = args_text(args, "outcome");
    const enum outcome outcome = name ? field_choice_find(FIELD_OUTCOME, name, strlen(name)) : 0;
    if ((name && !outcome) || !*args_operands(args)[0]) {
        fail(error, ERROR_USAGE, "give a task's id, and --outcome success, failure or timeout");
        return failure();
    }
    g_auto(Harness) harness = { .sender = COMPONENT_BROKER };
    /* This reports as the broker, whose task.end takes precedence over a harness's. */
    if (!harness_prepare(out, &harness, args, args_operands(args)[0], NULL, error) ||
        !harness_open(&harness, error) ||
        !gate_end(harness.gate, COMPONENT_BROKER, outcome, !args_has(args, "to"), error))
        return failure();
    return STATUS_OK;
}

static const struct flag mcp_flags[] = {
    { "strict-tools", NULL, "Hide the tools that the task may not use, and deny one that changes",
      false },
    { "server-name", "NAME", "With that, the server's name in the client's configuration", false },
    { 0 },
};

const struct command mcp_command = {
    .name = "mcp",
    .group = GROUP_COLLECT,
    .summary = "Run an MCP server, recording each call and enforcing a template if asked",
    .operands = "-- SERVER...",
    .min_operands = 1,
    .max_operands = MANY,
    .examples =
        "aalog mcp --principal alice@example.com -- mcp-server-filesystem /srv/docs\n"
        "aalog mcp --template tidy-docs --principal alice@example.com --enforce -- SERVER\n",
    .details = "A call joins the task of its conversation, if aalog hook records that. The run's\n"
               "other calls are one task, whose id goes to stderr. It starts with the first call.\n"
               "Arguments and results are kept only as digests.\n",
    .flags = { harness_flags, mcp_flags, outbox_flags },
    .run = run_mcp,
};

static const struct flag end_flags[] = {
    { "outcome", "OUTCOME", "Whether the work succeeded: success, failure or timeout", false },
    { 0 },
};

const struct command task_end_command = {
    .name = "task-end",
    .group = GROUP_COLLECT,
    .summary = "End a task, and say whether its work succeeded",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog task-end nightly-7 --outcome success\n",
    .details = "It reports as the broker, so with --to it needs a token for that component.\n",
    .flags = { end_flags, outbox_flags },
    .run = run_task_end,
};
