/* What Claude Code hands to a hook. It names neither the time nor the user. */
#include "collector/sources/meaning.h"
#include "collector/sources/otlp/declared_call.h"
#include "collector/sources/source_format.h"

static const struct hook {
    const char *name;
    enum kind kind;
    enum decision decision;
    enum outcome outcome;
} hooks[] = {
    { "SessionStart", KIND_TASK_START, DECISION_UNKNOWN, OUTCOME_UNKNOWN },
    { "SessionEnd", KIND_TASK_END, DECISION_UNKNOWN, OUTCOME_UNKNOWN },
    { "PreToolUse", KIND_ACTION, DECISION_UNKNOWN, OUTCOME_UNKNOWN },
    { "PermissionDenied", KIND_ACTION, DECISION_DENY, OUTCOME_UNKNOWN },
    { "PostToolUse", KIND_ACTION, DECISION_ALLOW, OUTCOME_SUCCESS },
    { "PostToolUseFailure", KIND_ACTION, DECISION_ALLOW, OUTCOME_FAILURE },
};

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "\"hook_event_name\"");
}

static const struct hook *find_hook(struct reading *reading, struct node record)
{
    const struct bytes name = reading_text(reading, record, "hook_event_name");
    /* Compaction starts no new task. */
    if (text_is(name, "SessionStart") && node_is(node_member(record, "source"), "compact"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (text_is(name, hooks[i].name))
            return &hooks[i];
    return NULL;
}

static void describe(struct reading *reading, const struct hook *hook, struct node record)
{
    reading_begin(reading, hook->kind, COMPONENT_HARNESS);
    reading_set_undated(reading);
    reading_set_node(reading, FIELD_TIME, node_member(record, "timestamp"));
    reading_set_node(reading, FIELD_TASK, node_member(record, "session_id"));
    reading_set(reading, FIELD_ACTOR,
                READING_JOIN(reading, "/", text_of("claude-code"),
                             reading_text(reading, record, "agent_type")));
    reading_set_number(reading, FIELD_DECISION, hook->decision);
    reading_set_number(reading, FIELD_OUTCOME, hook->outcome);
    reading_set_attr(reading, "permission_mode", reading_text(reading, record, "permission_mode"));
    if (hook->kind == KIND_ACTION) {
        const struct node input = node_member(record, "tool_input");
        reading_set_node(reading, FIELD_REQUEST, node_member(record, "tool_use_id"));
        claude_tool_describe(reading, reading_text(reading, record, "tool_name"), input);
        reading_set_payload(reading, input.json);
    }
}

static bool read_hook(struct reading *reading, struct bytes item, GError **error)
{
    struct node record;
    if (!node_parse_object(item, &record, error))
        return false;
    if (!node_exists(node_member(record, "hook_event_name")))
        return fail(error, ERROR_INPUT, "a hook's input needs \"hook_event_name\"");
    const struct hook *hook = find_hook(reading, record);
    const struct mapping *mapping = reading_mapping(reading);
    const struct record paths = { .json = record };
    if (!hook || !mapping_selects(mapping, &paths, reading)) {
        reading_skip(reading);
        return true;
    }
    g_auto(DeclaredCall) call = { 0 };
    do {
        describe(reading, hook, record);
        if (hook->kind == KIND_ACTION)
            declared_call_next(&call, &paths, reading, reading_text(reading, record, "tool_name"),
                               node_member(record, "tool_input"), text_of(NULL));
        mapping_set_fields(mapping, ALL_FIELDS, &paths, reading);
    } while (declared_call_emit(&call, reading));
    return true;
}

const struct source_format claude_hook_format = {
    .name = "claude-hook",
    .summary = "What Claude Code hands to a hook",
    .recognises = recognises,
    .read = read_hook,
};
