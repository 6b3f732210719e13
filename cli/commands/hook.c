/* Claude Code runs this once for each event, with a JSON object on stdin. */
#include "cli/flags/harness_flags.h"
#include "report/output.h"

#include <stdio.h>

enum {
    INPUT_MAX_BYTES = 64 << 20,
    READ_BYTES = 64 << 10,
};

static bool read_input(GString *input, struct node *object, GError **error)
{
    for (size_t size = READ_BYTES; size == READ_BYTES;) {
        const size_t held = input->len;
        if (held > INPUT_MAX_BYTES)
            return fail(error, ERROR_INPUT, "the hook's input is over %d MiB",
                        INPUT_MAX_BYTES >> 20);
        size = fread(put_space(input, READ_BYTES), 1, READ_BYTES, stdin);
        g_string_truncate(input, held + size);
    }
    if (g_str_has_prefix(input->str, "\uFEFF"))
        g_string_erase(input, 0, strlen("\uFEFF"));
    return node_parse_object(bytes_of(input), object, error) ||
           fail_within(error, "the hook's input is ");
}

/* NULL when absent. */
static const char *member_text(struct node object, const char *name, struct arena *arena)
{
    const struct bytes text = node_text(node_member(object, name), arena);
    return text.size > 0 ? arena_copy(arena, text.at, text.size) : NULL;
}

/* An allowed call gets no answer, so that Claude Code's own permissions still apply. */
static void print_denial(struct output *out, const char *why)
{
    g_autoptr(json_t) answer =
        json_pack("{s{ss ss ss}}", "hookSpecificOutput", "hookEventName", "PreToolUse",
                  "permissionDecision", "deny", "permissionDecisionReason", why);
    print_json(out, answer);
}

static void admit(struct output *out, struct gate *gate, const struct tool_call *call,
                  struct node input)
{
    g_autoptr(GError) ambiguity = NULL;
    const bool is_clear = tool_message_check(input.json, &ambiguity);
    struct admitted_call admitted = gate_admit(gate, call, is_clear ? NULL : ambiguity->message);
    if (admitted.refusal)
        print_denial(out, admitted.refusal);
    admitted_call_clear(&admitted);
}

static void take_tool_event(struct output *out, const struct harness *harness, struct node input,
                            const char *event)
{
    g_auto(ToolCall) call = { 0 };
    tool_call_init(&call, node_member(input, "tool_name"), node_member(input, "tool_input"));
    tool_map_describe(harness->tools, &call, member_text(input, "cwd", &call.memory));
    g_autofree char *invented = g_uuid_string_random();
    const char *id = member_text(input, "tool_use_id", &call.memory);
    call.request = id ? id : invented;
    const bool failed = g_str_equal(event, "PostToolUseFailure");
    if (g_str_equal(event, "PreToolUse"))
        admit(out, harness->gate, &call, input);
    else if (g_str_equal(event, "PermissionDenied"))
        gate_note_denial(harness->gate, &call, call.request);
    else
        gate_settle(harness->gate, &call,
                    &(struct admitted_call){ .request = (char *)call.request },
                    failed ? OUTCOME_FAILURE : OUTCOME_SUCCESS,
                    node_member(input, failed ? "error" : "tool_response").json);
}

static bool take_event(struct output *out, const struct args *args, GError **error)
{
    static const char *const tool_events[] = { "PreToolUse", "PostToolUse", "PostToolUseFailure",
                                               "PermissionDenied", NULL };
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(Arena) arena = { 0 };
    struct node input;
    if (!read_input(text, &input, error))
        return false;
    const char *event = member_text(input, "hook_event_name", &arena);
    const char *named = harness_named_task(args);
    const char *task = named ? named : member_text(input, "session_id", &arena);
    if (!event || !task)
        return fail(error, ERROR_INPUT, "the hook's input needs hook_event_name and session_id");
    if (!g_strv_contains(tool_events, event) && !g_str_has_prefix(event, "Session"))
        return true;

    g_auto(Harness) harness = { .sender = COMPONENT_HARNESS };
    if (!harness_open(out, &harness, args, task, "claude-code", error) ||
        !gate_begin(harness.gate, error))
        return false;
    if (g_strv_contains(tool_events, event))
        take_tool_event(out, &harness, input, event);
    return named || !g_str_equal(event, "SessionEnd") ||
           gate_end(harness.gate, COMPONENT_HARNESS, OUTCOME_UNKNOWN, false, error);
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
    .details = "The session is the task. With --enforce, any trouble is status 2, which blocks the "
               "call.\n",
    .flags = { harness_flags, outbox_flags },
    .run = run_hook,
};
