#include "enforce/hook/hook_event.h"

#include "base/json/json_strict.h"

/* Other calls need no note: each of their events has their id, and describes them alike. A shell
 * line may change the folder that the next event reports, and a proxy may see an MCP call. */
static bool is_shared(const struct hook_event *event)
{
    return !event->id || event->may_be_repeated || tool_is_shell(event->tool) ||
           mcp_tool_of(event->tool);
}

/* An approval and the audit compare the arguments, so all who see a call must spell them alike. */
static bool is_respelled(const struct hook_event *event)
{
    return event->may_be_repeated || mcp_tool_of(event->tool) ||
           event->client->format == HOOK_FORMAT_COPILOT;
}

static struct sighting sighting_of(const struct hook_event *event, struct arena *arena)
{
    const struct node identity = node_exists(event->identity) ? event->identity : event->arguments;
    return (struct sighting){
        .seen_by = event->seen_by,
        .operation = event->tool ? event->tool : "",
        .id = event->id,
        .process = event->conversation.process,
        .cwd = event->cwd,
        .arguments = shared_call_arguments(identity, arena),
        .is_refusal = event->kind == HOOK_DENIAL,
        .may_be_repeated = event->may_be_repeated,
    };
}

static void describe(const struct hook *hook, const struct sighting *sighting,
                     struct tool_call *call)
{
    const struct hook_event *event = &hook->event;
    const char *subagent = event->conversation.subagent;
    tool_call_init_named(call, text_of(sighting->operation), event->arguments);
    call->home = hook->options->home;
    tool_map_describe(hook->tools, call, sighting->cwd);
    g_autofree char *actor =
        subagent ? g_strconcat(hook->options->actor, "/", subagent, NULL) : NULL;
    g_autofree char *request = event->id ? g_strdup(event->id) : g_uuid_string_random();
    call->actor = arena_strdup(&call->memory, actor);
    call->request = arena_strdup(&call->memory, request);
    if (is_respelled(event))
        call->arguments = sighting->arguments;
}

static void admit(struct hook *hook, struct arena *arena)
{
    const struct hook_event *event = &hook->event;
    const struct sighting sighting = sighting_of(event, arena);
    g_autoptr(GError) ambiguity = NULL;
    const bool is_clear = tool_message_check(event->input.json, &ambiguity) &&
                          (node_type(event->arguments) != NODE_OBJECT ||
                           node_type(node_member(event->input, "tool_input")) == NODE_OBJECT ||
                           json_check_strict(event->arguments.json, NULL, NULL, &ambiguity));
    const char *ruled_out = is_clear ? NULL : ambiguity->message;
    g_auto(ToolCall) call = { 0 };
    describe(hook, &sighting, &call);
    hook->admitted =
        is_shared(event)
            ? shared_call_admit(hook->gate, &call, &sighting,
                                shared_call_claim(hook->gate, &sighting, arena), ruled_out)
            : gate_admit(hook->gate, &call, ruled_out);
    if (event->subagent.is_from_call && !hook->admitted.refusal)
        conversation_expect_subagent(&event->conversation, hook->gate, event->subagent);
}

static bool settle(const struct hook *hook, struct arena *arena, GError **error)
{
    const struct hook_event *event = &hook->event;
    struct sighting sighting = sighting_of(event, arena);
    const struct note *earlier =
        is_shared(event) ? shared_call_claim(hook->gate, &sighting, arena) : NULL;
    const unsigned flags = earlier ? earlier->flags : 0;
    if (earlier) {
        sighting.operation = earlier->operation;
        sighting.cwd = earlier->cwd ? earlier->cwd : sighting.cwd;
    }
    g_auto(ToolCall) call = { 0 };
    describe(hook, &sighting, &call);
    call.request = earlier ? earlier->request : call.request;
    /* A proxy records the outcome of a call that reached it. */
    const bool is_recorded = flags & (CALL_SETTLED | CALL_SEEN_BY_SERVER);
    if (event->kind == HOOK_DENIAL) {
        if (!is_recorded && !(flags & CALL_DENIED))
            gate_note_denial(hook->gate, &call, call.request);
        return true;
    }
    /* A client may report our own denial as the tool's failure. */
    if (flags & CALL_SETTLED || (flags & CALL_DENIED && event->kind == HOOK_FAILURE))
        return true;
    /* Another hook may have replaced the input since it was decided. */
    const bool has_turned = gate_turn_ratchet(hook->gate, &call, call.request, error);
    if (!is_recorded)
        gate_settle(hook->gate, &call, &(struct admitted_call){ .request = (char *)call.request },
                    event->outcome, event->result.json);
    return has_turned;
}

static void note_unjudged(const struct hook *hook, struct arena *arena)
{
    const struct sighting sighting = sighting_of(&hook->event, arena);
    g_auto(ToolCall) call = { 0 };
    describe(hook, &sighting, &call);
    gate_note_denial(hook->gate, &call, call.request);
}

bool hook_handle(struct hook *hook, struct arena *arena, GError **error)
{
    struct hook_event *event = &hook->event;
    struct conversation *conversation = &event->conversation;
    if (!conversation_enter(conversation, hook->gate, arena, error)) {
        if (event->kind == HOOK_CALL && gate_is_cut_off(hook->gate))
            note_unjudged(hook, arena);
        return false;
    }
    switch (event->kind) {
    case HOOK_CALL:
        admit(hook, arena);
        return true;
    case HOOK_RESULT:
    case HOOK_FAILURE:
    case HOOK_DENIAL:
        return settle(hook, arena, error);
    case HOOK_SUBAGENT_START:
        if (!known_to_differ(conversation->parent, conversation->id))
            conversation_expect_subagent(conversation, hook->gate, event->subagent);
        return true;
    case HOOK_SUBAGENT_END:
        conversation_forget_subagent(hook->gate, event->subagent);
        return true;
    case HOOK_SESSION_END:
        return conversation_end(conversation, hook->gate, error);
    default:
        return true;
    }
}
