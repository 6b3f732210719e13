/* The claude-hook format: the JSON that Claude Code passes to a hook. It has no timestamp and no
 * user. */
#include "collector/sources/declared_call.h"
#include "collector/sources/known_call.h"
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

static const struct hook *find_hook(struct emitter *emitter, struct node record)
{
    const struct bytes name = emitter_text(emitter, record, "hook_event_name");
    /* Compaction starts no new task. */
    if (text_is(name, "SessionStart") && node_is(node_member(record, "source"), "compact"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (text_is(name, hooks[i].name))
            return &hooks[i];
    return NULL;
}

static void describe(struct emitter *emitter, const struct hook *hook, struct node record)
{
    emitter_begin(emitter, hook->kind, COMPONENT_HARNESS);
    const struct bytes time = emitter_text(emitter, record, "timestamp");
    if (time.size == 0 || !event_builder_set_text(emitter_builder(emitter), FIELD_TIME,
                                                  (const char *)time.at, time.size, NULL))
        emitter_set_undated(emitter);
    emitter_set(emitter, FIELD_TIME, time); /* notes a bad one as dropped */
    emitter_set_node(emitter, FIELD_TASK, node_member(record, "session_id"));
    emitter_set(emitter, FIELD_ACTOR,
                EMITTER_JOIN(emitter, "/", text_of("claude-code"),
                             emitter_text(emitter, record, "agent_type")));
    emitter_set_number(emitter, FIELD_DECISION, hook->decision);
    emitter_set_number(emitter, FIELD_OUTCOME, hook->outcome);
    emitter_set_attr(emitter, "permission_mode", emitter_text(emitter, record, "permission_mode"));
    if (hook->kind == KIND_TASK_START && node_is(node_member(record, "source"), "resume"))
        emitter_set(emitter, FIELD_OPERATION, text_of("resume"));
    if (hook->kind == KIND_ACTION) {
        const struct node input = node_member(record, "tool_input");
        emitter_set_node(emitter, FIELD_REQUEST, node_member(record, "tool_use_id"));
        claude_call_describe(emitter, emitter_text(emitter, record, "tool_name"), input,
                             emitter_text(emitter, record, "cwd"));
        emitter_set_payload(emitter, input.json);
    }
}

static bool read_hook(struct emitter *emitter, struct bytes item, GError **error)
{
    struct node record;
    if (!node_parse_object(item, &record, error))
        return false;
    if (!node_exists(node_member(record, "hook_event_name")))
        return fail(error, ERROR_INPUT, "a hook's input needs \"hook_event_name\"");
    const struct hook *hook = find_hook(emitter, record);
    const struct mapping *mapping = emitter_mapping(emitter);
    const struct mapping_input paths = { .json = record };
    if (!hook || !mapping_selects(mapping, &paths, emitter)) {
        emitter_skip(emitter);
        return true;
    }
    g_auto(DeclaredCall) call = { 0 };
    do {
        describe(emitter, hook, record);
        if (hook->kind == KIND_ACTION)
            declared_call_next(&call, &paths, emitter, emitter_text(emitter, record, "tool_name"),
                               node_member(record, "tool_input"), text_of(NULL));
        mapping_set_fields(mapping, ALL_FIELDS, &paths, emitter);
    } while (declared_call_emit(&call, emitter));
    return true;
}

const struct source_format claude_hook_format = {
    .name = "claude-hook",
    .summary = "What Claude Code hands to a hook",
    .recognises = recognises,
    .read = read_hook,
};
