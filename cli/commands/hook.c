/* Claude Code runs this once for each event, with a JSON object on stdin. */
#include "cli/flags/harness_flags.h"
#include "enforce/child_process.h"
#include "enforce/hook/hook_event.h"
#include "report/output.h"

#include <stdio.h>

enum {
    INPUT_MAX_BYTES = 64 << 20,
    READ_BYTES = 64 << 10,
};

static bool read_input(GString *input, GError **error)
{
    for (size_t size = READ_BYTES; size == READ_BYTES;) {
        const size_t held = input->len;
        if (held > INPUT_MAX_BYTES)
            return fail(error, ERROR_INPUT, "the hook's input is over %d MiB",
                        INPUT_MAX_BYTES >> 20);
        size = fread(put_space(input, READ_BYTES), 1, READ_BYTES, stdin);
        g_string_truncate(input, held + size);
    }
    return true;
}

static bool take_event(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);
    g_auto(Arena) arena = { 0 };
    struct hook_event event = { 0 };
    if (!read_input(input, error) ||
        !hook_event_parse(&event, bytes_of(input), harness_named_task(args), &arena, error))
        return false;
    if (event.kind == HOOK_PASSIVE)
        return true;
    /* A decision that comes late is of no use, but any other record is. */
    if (event.kind != HOOK_CALL || !args_has(args, "enforce"))
        child_outlive_parent();
    g_auto(Harness) harness = { .sender = COMPONENT_HARNESS };
    g_autoptr(json_t) answer = NULL;
    if (!harness_prepare(out, &harness, args, event.task, "claude-code", error) ||
        !harness_open(&harness, error) ||
        !hook_event_handle(&event, harness.gate, harness.tools, &answer, error))
        return false;
    if (answer)
        print_json(out, answer);
    /* A closed pipe is no error to other commands, but here the denial has not arrived. */
    return output_flush(out, error) &&
           (!output_failed(out) ||
            fail(error, ERROR_FAILED, "the call is denied; stdout is closed"));
}

/* To Claude Code, status 2 blocks the call and any other lets it run. */
static enum status run_hook(struct output *out, const struct args *args,
                            GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) trouble = NULL;
    if (take_event(out, args, &trouble))
        return STATUS_OK;
    print_diagnostic(out, "%s", trouble->message);
    return args_has(args, "enforce") ? STATUS_USAGE : STATUS_FAILED;
}

const struct command hook_command = {
    .name = "hook",
    .group = GROUP_COLLECT,
    .summary = "Record, and enforce if asked, as a Claude Code hook command",
    .examples = "aalog hook --principal alice@example.com\n"
                "aalog hook --template coding --principal alice@example.com --enforce\n",
    .details =
        "The session is the task. With --enforce, any trouble is status 2, which blocks the\n"
        "call. The hook ends within 8 seconds.\n",
    .flags = { harness_flags, outbox_flags },
    .run = run_hook,
};
