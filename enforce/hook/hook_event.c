#include "enforce/hook/hook_event.h"

/* NULL when absent. */
static const char *member_text(struct node object, const char *name, struct arena *arena)
{
    const struct bytes text = node_text(node_member(object, name), arena);
    return text.size > 0 ? arena_copy(arena, text.at, text.size) : NULL;
}

bool hook_event_parse(struct hook_event *event, struct bytes input, const char *task,
                      struct arena *arena, GError **error)
{
    text_skip(&input, UTF8_BOM);
    if (!node_parse_object(input, &event->input, error))
        return fail_within(error, "the hook's input is ");
    event->name = member_text(event->input, "hook_event_name", arena);
    event->task = task ? task : member_text(event->input, "session_id", arena);
    event->is_own_task = !task;
    return (event->name && event->task) ||
           fail(error, ERROR_INPUT, "the hook's input needs hook_event_name and session_id");
}

static bool is_of_a_tool(const struct hook_event *event)
{
    static const char *const names[] = { "PreToolUse", "PostToolUse", "PostToolUseFailure",
                                         "PermissionDenied", NULL };
    return g_strv_contains(names, event->name);
}

bool hook_event_is_recorded(const struct hook_event *event)
{
    return is_of_a_tool(event) || g_str_has_prefix(event->name, "Session");
}

static json_t *admit(struct gate *gate, const struct tool_call *call, struct node input)
{
    g_autoptr(GError) ambiguity = NULL;
    const bool is_clear = tool_message_check(input.json, &ambiguity);
    struct admitted_call admitted = gate_admit(gate, call, is_clear ? NULL : ambiguity->message);
    json_t *denial = NULL;
    if (admitted.refusal)
        denial =
            json_pack("{s{ss ss ss}}", "hookSpecificOutput", "hookEventName", "PreToolUse",
                      "permissionDecision", "deny", "permissionDecisionReason", admitted.refusal);
    admitted_call_clear(&admitted);
    return denial;
}

static json_t *handle_tool_event(const struct hook_event *event, struct gate *gate,
                                 const struct tool_map *tools)
{
    const struct node input = event->input;
    g_auto(ToolCall) call = { 0 };
    tool_call_init(&call, node_member(input, "tool_name"), node_member(input, "tool_input"));
    tool_map_describe(tools, &call, member_text(input, "cwd", &call.memory));
    g_autofree char *invented = g_uuid_string_random();
    const char *id = member_text(input, "tool_use_id", &call.memory);
    call.request = id ? id : invented;
    if (g_str_equal(event->name, "PreToolUse"))
        return admit(gate, &call, input);

    const bool failed = g_str_equal(event->name, "PostToolUseFailure");
    if (g_str_equal(event->name, "PermissionDenied"))
        gate_note_denial(gate, &call, call.request);
    else
        gate_settle(gate, &call, &(struct admitted_call){ .request = (char *)call.request },
                    failed ? OUTCOME_FAILURE : OUTCOME_SUCCESS,
                    node_member(input, failed ? "error" : "tool_response").json);
    return NULL;
}

bool hook_event_handle(const struct hook_event *event, struct gate *gate,
                       const struct tool_map *tools, json_t **answer, GError **error)
{
    if (!gate_begin(gate, error))
        return false;
    if (is_of_a_tool(event))
        *answer = handle_tool_event(event, gate, tools);
    return !event->is_own_task || !g_str_equal(event->name, "SessionEnd") ||
           gate_end(gate, COMPONENT_HARNESS, OUTCOME_UNKNOWN, false, error);
}
