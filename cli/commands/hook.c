/* A coding agent runs this once for each event, with a JSON object on stdin. */
#include "cli/flags/harness_flags.h"
#include "enforce/child_process.h"
#include "enforce/conversation/client_process.h"
#include "enforce/event_numbers.h"
#include "enforce/hook/hook_event.h"
#include "enforce/remote/outbox_destination.h"
#include "report/output.h"

#include <stdio.h>
#include <unistd.h>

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

static bool place_in_task(struct conversation *conversation, const char *named, GError **error)
{
    conversation->is_in_named_task = named != NULL;
    /* In a task that is named, a fork shares its parent's ratchet. */
    if (named && conversation->origin == SESSION_FORKED)
        conversation->origin = SESSION_CONTINUED;
    conversation->id = conversation->id ? conversation->id : named;
    return conversation->id ||
           fail(error, ERROR_INPUT,
                "the hook's input names no conversation in session_id, sessionId or "
                "conversation_id");
}

static bool handle(struct output *out, const struct args *args, struct hook *hook,
                   struct arena *arena, GError **error)
{
    const struct hook_event *event = &hook->event;
    const char *named = harness_named_task(args);
    /* A decision that comes late is of no use, but any other record is. */
    if (event->kind != HOOK_CALL || !args_has(args, "enforce"))
        child_outlive_parent();
    g_auto(Harness) harness = { .sender = COMPONENT_HARNESS };
    if (!place_in_task(&hook->event.conversation, named, error) ||
        !harness_prepare(out, &harness, args, named ? named : event->conversation.id,
                         event->client->actor, error))
        return false;
    tool_map_add_client(harness.tools, event->client->tools);
    harness.options.home = g_getenv("HOME");
    harness.options.cwd = event->workspace;
    harness.options.can_ask = event->can_ask;
    if (!harness_open(&harness, error)) {
        const struct outbox_options *to = &harness.options.outbox;
        g_autofree char *destination = to->url ? destination_name(to) : NULL;
        event_numbers_skip((struct event_numbers){ to->folder, destination }, COMPONENT_HARNESS);
        return false;
    }
    hook->gate = harness.gate;
    hook->options = &harness.options;
    hook->tools = harness.tools;
    return hook_handle(hook, arena, error);
}

/* Another client than the named one may not read this one's answers, but all obey status 2. */
static bool answer(struct output *out, const struct hook *hook, const struct hook_client *named,
                   GError **error)
{
    const struct admitted_call *admitted = &hook->admitted;
    g_autoptr(json_t) reply =
        hook_client_answer(hook->event.client, admitted->refusal, admitted->question);
    if (reply)
        print_json(out, reply);
    if (!output_flush(out, error))
        return false;
    if (admitted->refusal && (!reply || (named && named != hook->event.client)))
        return fail(error, ERROR_FAILED, "%s", admitted->refusal);
    /* A closed pipe is no error to other commands, but here the answer has not arrived. */
    return (!output_failed(out) && (reply || !admitted->question)) ||
           fail(error, ERROR_FAILED, "the call is denied; the answer could not be written");
}

static enum status run_hook(struct output *out, const struct args *args, GError **error)
{
    const char *name = args_text(args, "client");
    const struct hook_client *named = name ? hook_client_find(name, error) : NULL;
    if (name && !named)
        return failure();
    /* This process is the child of the one that the client started. */
    g_autofree char *process = client_process_name(getppid());
    g_autoptr(GString) input = g_string_new(NULL);
    g_auto(Arena) arena = { 0 };
    g_autoptr(GError) trouble = NULL;
    struct hook hook = { .event.client = named ? named : hook_clients };
    bool is_done = read_input(input, &trouble) &&
                   hook_event_parse(&hook.event, bytes_of(input), named, &arena, &trouble);
    hook.event.conversation.process = process;
    is_done = is_done &&
              (hook.event.kind == HOOK_PASSIVE || handle(out, args, &hook, &arena, &trouble)) &&
              answer(out, &hook, named, &trouble);
    admitted_call_clear(&hook.admitted);
    if (is_done)
        return STATUS_OK;
    print_diagnostic(out, "%s", trouble->message);
    if (args_has(args, "enforce"))
        return STATUS_USAGE;
    const bool must_succeed =
        hook.event.client->denies_on_any_status || (named && named->denies_on_any_status);
    return must_succeed ? STATUS_OK : STATUS_FAILED;
}

static const struct flag hook_flags[] = {
    { "client", "NAME", "claude, codex, cursor, gemini or copilot (default: by the input's shape)",
      false },
    { 0 },
};

const struct command hook_command = {
    .name = "hook",
    .group = GROUP_COLLECT,
    .summary = "Record, and enforce if asked, as a coding agent's hook command",
    .examples = "aalog hook --client codex --principal alice@example.com\n"
                "aalog hook --template coding --principal alice@example.com --enforce\n",
    .details =
        "aalog setup installs it. The conversation is the task. With --enforce, any trouble\n"
        "is status 2, which blocks the call. The hook ends within 8 seconds.\n",
    .flags = { hook_flags, harness_flags, outbox_flags },
    .run = run_hook,
};
