#include "collector/sources/known_call.h"

#include "event/tools/tools.h"

void known_call_describe(struct emitter *emitter, const struct known_tool *tools, struct bytes tool,
                         struct node input, struct bytes cwd)
{
    g_auto(ToolCall) call = { 0 };
    tool_call_init_named(&call, tool, input);
    known_tools_describe(tools, &call,
                         cwd.size > 0 ? arena_copy(&call.memory, cwd.at, cwd.size) : NULL);
    /* A tool has several rows where its argument has had several names. */
    for (guint i = 0; i < call.targets->len; i++) {
        const struct target *target = &g_array_index(call.targets, struct target, i);
        emitter_set_number(emitter, FIELD_EFFECT, target->effect);
        emitter_set(emitter, FIELD_RESOURCE, text_of(target->resource));
    }
}

void claude_call_describe(struct emitter *emitter, struct bytes tool, struct node input,
                          struct bytes cwd)
{
    emitter_set(emitter, FIELD_OPERATION, tool);
    if (text_skip(&tool, "mcp__"))
        emitter_set(emitter, FIELD_RESOURCE,
                    EMITTER_JOIN(emitter, "", text_of("mcp://"), text_take_until(&tool, "__")));
    else
        known_call_describe(emitter, claude_tools, tool, input, cwd);
}
