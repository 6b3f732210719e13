#include "collector/sources/declared_call.h"
#include "base/json/json_writer.h"

void declared_call_clear(struct declared_call *call)
{
    tool_call_clear(&call->call);
}

/* Wraps an unnamed argument as {name: value}. The value could belong to another, optional argument,
 * so free text is left out. */
static struct node with_name(struct tool_call *call, const char *name, struct bytes value)
{
    const char *text = arena_copy(&call->memory, value.at, value.size);
    if (!name || strcspn(text, " \t\r\n") < value.size)
        return (struct node){ 0 };
    g_autoptr(GString) object = g_string_new("{");
    write_member(object, text_of(name), value);
    put_u8(object, '}');
    return (struct node){ text_of(arena_strdup(&call->memory, object->str)) };
}

static void find_targets(struct tool_call *call, const struct mapping_input *record,
                         struct emitter *emitter, struct bytes tool, struct node arguments,
                         struct bytes unnamed)
{
    const struct mapping *mapping = emitter_mapping(emitter);
    const struct tool_map *tools = mapping_tools(mapping);
    if (!tools && !text_starts(tool, "mcp__"))
        return;
    tool = text_or(mapping_find(mapping, "operation", record, emitter),
                   text_or(mapping_constant(mapping, "operation"), tool));
    arguments.json = text_or(mapping_find(mapping, "arguments", record, emitter), arguments.json);
    tool_call_init_named(call, tool, arguments);
    /* Of the built-in tools, only those of a coding agent's MCP servers, as its hook would take
     * them: a service's own `write_file` may do anything. */
    if (!tools || !tool_map_declares(tools, call->operation)) {
        if (mcp_tool_of(call->operation))
            known_tools_describe(mcp_tools, call, NULL);
        return;
    }
    if (!node_exists(arguments) && unnamed.size > 0)
        call->arguments = with_name(call, tool_map_sole_argument(tools, call->operation), unnamed);
    tool_map_describe(tools, call, NULL);
    mapping_note_tools_used(mapping);
}

static guint target_count(const struct declared_call *call)
{
    return call->call.targets ? call->call.targets->len : 0;
}

void declared_call_next(struct declared_call *call, const struct mapping_input *record,
                        struct emitter *emitter, struct bytes tool, struct node arguments,
                        struct bytes unnamed)
{
    if (call->emitted == 0)
        find_targets(&call->call, record, emitter, tool, arguments, unnamed);
    if (call->emitted >= target_count(call))
        return;
    const struct target *target = &g_array_index(call->call.targets, struct target, call->emitted);
    emitter_set_number(emitter, FIELD_EFFECT, target->effect);
    if (target->declared)
        emitter_set_number(emitter, FIELD_EFFECT_SOURCE, EFFECT_SOURCE_TOOLS);
    emitter_set(emitter, FIELD_RESOURCE, text_of(target->resource));
    emitter_set(emitter, FIELD_RECIPIENT, text_of(target->recipient));
    emitter_set(emitter, FIELD_CLASSIFICATION, text_of(target->classification));
    if (target->unresolved && call->emitted == TOOL_TARGETS_MAX - 1)
        emitter_set_attr(emitter, "targets", text_of("unknown"));
}

bool declared_call_emit(struct declared_call *call, struct emitter *emitter)
{
    const field_set volumes = FIELD_BIT(FIELD_BYTES_OUT) | FIELD_BIT(FIELD_BYTES_IN) |
                              FIELD_BIT(FIELD_RECORDS) | FIELD_BIT(FIELD_PAYLOAD_HMAC);
    /* Only the first event carries the sizes and the payload, so that they count once. */
    FOR_EACH_FIELD(id, call->emitted > 0 ? volumes : 0)
        event_builder_unset(emitter_builder(emitter), id);
    mapping_emit_mapped(emitter);
    return ++call->emitted < target_count(call);
}
