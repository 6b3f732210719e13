#include "collector/sources/declared_call.h"

#include "base/json/json_writer.h"
#include "event/shell/shell_event.h"
#include "event/tools/record_count.h"
#include "event/tools/tools.h"

/* Only a call's first event carries these, so that they count once. */
#define VOLUME_FIELDS                                                                    \
    (FIELD_BIT(FIELD_BYTES_OUT) | FIELD_BIT(FIELD_BYTES_IN) | FIELD_BIT(FIELD_RECORDS) | \
     FIELD_BIT(FIELD_PAYLOAD_HMAC))

/* What evidence takes from the action that fetched it. With a span's id but not its end, it lies in
 * that span, and is attributed like it. */
#define EVIDENCE_FIELDS                                                                         \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SOURCE) |             \
     FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_TASK) |                    \
     FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) |       \
     FIELD_BIT(FIELD_DELEGATION) | FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_TEMPLATE) |    \
     FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_SPAN_ID) | \
     FIELD_BIT(FIELD_PARENT_SPAN_ID) | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_RESOURCE) |   \
     FIELD_BIT(FIELD_TRUST) | FIELD_BIT(FIELD_ATTRS))

/* NULL if it is empty. */
static const char *folder_text(struct tool_call *call, struct bytes path)
{
    return path.size > 0 ? arena_copy(&call->memory, path.at, path.size) : NULL;
}

/* Wraps an unnamed argument as {name: value}. The value could belong to another, optional argument,
 * so free text is left out, unless it is a shell's, of which no word is kept as it stands. */
static struct node with_name(struct tool_call *call, const char *name, struct bytes value)
{
    const char *text = arena_copy(&call->memory, value.at, value.size);
    if (!name || (strcspn(text, " \t\r\n") < value.size && !tool_is_shell(call->operation)))
        return (struct node){ 0 };
    g_autoptr(GString) object = g_string_new("{");
    write_member(object, text_of(name), value);
    put_u8(object, '}');
    return (struct node){ text_of(arena_strdup(&call->memory, object->str)) };
}

static void find_targets(struct emitter *emitter, const struct declared_call *source,
                         struct tool_call *call)
{
    const struct mapping *mapping = emitter_mapping(emitter);
    const struct tool_map *tools = mapping_tools(mapping);
    const struct bytes tool =
        text_or(mapping_find(mapping, "operation", &source->record, emitter),
                text_or(mapping_constant(mapping, "operation"), source->tool));
    const struct node arguments = { text_or(
        mapping_find(mapping, "arguments", &source->record, emitter), source->arguments.json) };
    tool_call_init_named(call, tool, arguments);
    call->home = text_starts(source->home, "/") ? folder_text(call, source->home) : NULL;
    if (!node_exists(arguments) && source->unnamed.size > 0)
        call->arguments =
            with_name(call, tool_map_sole_argument(tools, call->operation), source->unnamed);
    tool_map_describe_recorded(tools, source->client, call, folder_text(call, source->cwd));
    if (tool_map_declares(tools, call->operation))
        mapping_note_tools_used(mapping);
}

static void set_target(struct emitter *emitter, const struct tool_call *call, guint index)
{
    const struct target *target = &g_array_index(call->targets, struct target, index);
    emitter_set_number(emitter, FIELD_EFFECT, target->effect);
    if (target->declared)
        emitter_set_number(emitter, FIELD_EFFECT_SOURCE, EFFECT_SOURCE_TOOLS);
    emitter_set(emitter, FIELD_RESOURCE, text_of(target->resource));
    emitter_set(emitter, FIELD_RECIPIENT, text_of(target->recipient));
    emitter_set(emitter, FIELD_CLASSIFICATION, text_of(target->classification));
    emitter_set(emitter, FIELD_COMMAND, text_of(target->command));
    /* Another record of the call may have the arguments that this one lacks. */
    if (node_exists(call->arguments))
        emitter_set_attr(emitter, UNREADABLE_ATTR, text_of(target->unreadable));
    if (target->has_unknown_targets || (target->unresolved && index == TOOL_TARGETS_MAX - 1))
        emitter_set_attr(emitter, TARGETS_ATTR, text_of("unknown"));
    if (target->is_conditional || target->needs_cd)
        emitter_set_attr(emitter, CONDITIONAL_ATTR, text_of("yes"));
}

/* The mapping may have changed any of the action's fields. */
static bool has_fetched(const struct tool_call *call, const struct event *action)
{
    const struct target target = { .effect = (enum effect)event_number(action, FIELD_EFFECT),
                                   .resource = event_text(action, FIELD_RESOURCE),
                                   .command = event_text(action, FIELD_COMMAND) };
    const enum outcome outcome = (enum outcome)event_number(action, FIELD_OUTCOME);
    return event_kind(action) == KIND_ACTION && target_fetches_page(&target) &&
           event_number(action, FIELD_DECISION) != DECISION_DENY &&
           (outcome == OUTCOME_SUCCESS || (outcome && call->has_several_commands));
}

static void emit_evidence(struct emitter *emitter, struct event *action, struct bytes digest)
{
    if (event_has(action, FIELD_UNTIL))
        event_set_number(action, FIELD_TIME, event_number(action, FIELD_UNTIL));
    action->present &= EVIDENCE_FIELDS;
    emitter_begin(emitter, KIND_EVIDENCE, COMPONENT_HARNESS);
    event_builder_set_event(emitter_builder(emitter), action);
    emitter_set_number(emitter, FIELD_STATE, STATE_FETCHED);
    emitter_set(emitter, FIELD_DIGEST, digest);
    mapping_emit_mapped(emitter);
}

/* False if the record was refused. */
static bool describe_action(struct emitter *emitter, const struct declared_call *source,
                            const struct tool_call *call, guint index)
{
    source->begin(emitter, source->context);
    emitter_set(emitter, FIELD_OPERATION, source->tool);
    if (index == 0)
        emitter_set_payload(emitter, source->payload);
    set_target(emitter, call, index);
    const int64_t records = index == 0 ? record_count_of(call, source->result) : -1;
    if (records >= 0)
        emitter_set_number(emitter, FIELD_RECORDS, records);
    if (!source->override)
        mapping_set_fields(emitter_mapping(emitter), ALL_FIELDS, &source->record, emitter);
    else if (!source->override(emitter, source->context))
        return false;
    FOR_EACH_FIELD(id, index > 0 ? VOLUME_FIELDS : 0)
        event_builder_unset(emitter_builder(emitter), id);
    return true;
}

void declared_call_emit(struct emitter *emitter, const struct declared_call *call)
{
    if (!mapping_selects(emitter_mapping(emitter), &call->record, emitter)) {
        emitter_skip(emitter);
        return;
    }
    g_auto(ToolCall) found = { 0 };
    find_targets(emitter, call, &found);
    struct bytes digest = { 0 };
    for (guint i = 0; i < found.targets->len; i++) {
        const struct target *target = &g_array_index(found.targets, struct target, i);
        if (target->needs_failed_cd && !target->unresolved)
            continue;
        if (!describe_action(emitter, call, &found, i))
            return;
        if (!target_fetches_page(target)) {
            mapping_emit_mapped(emitter);
            continue;
        }
        struct event *action = emitter_emit_copied(emitter);
        if (!action || !has_fetched(&found, action))
            continue;
        digest = digest.size > 0 ? digest : emitter_digest(emitter, call->result);
        emit_evidence(emitter, action, digest);
    }
}
