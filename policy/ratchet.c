#include "policy/ratchet.h"

#include "event/redact/redact.h"
#include "policy/patterns/pattern_reach.h"
#include "policy/patterns/shell_glob.h"

/* A list that was cut ends in a marker, which may stand for any label. */
static bool labels_are_cut(const struct event *record)
{
    size_t count = 0;
    FOR_EACH_ITEM(label, record, FIELD_CLASSIFICATION)
        if (++count == LIST_MAX_ENTRIES)
            return text_has_marker(label);
    return false;
}

bool ratchet_fires_on_label(const struct ratchet_rule *rule, const struct event *record)
{
    return rule->classification &&
           (event_list_has(record, FIELD_CLASSIFICATION, rule->classification) ||
            labels_are_cut(record));
}

/* Whether the grant's operation is that of a known tool which reads files. */
static bool names_file_reader(const struct grant *grant)
{
    const char *served = mcp_tool_of(grant->operation.text);
    const struct text_part glob = served ? text_part_of(served) : grant->operation;
    const struct known_tool *const lists[] = { claude_tools, mcp_tools };
    for (size_t i = 0; i < G_N_ELEMENTS(lists) && !text_part_is(glob, "*"); i++)
        for (const struct known_tool *tool = lists[i]; tool->name; tool++)
            if (tool->effect == EFFECT_READ && tool->reading == READS_FILE &&
                glob_match(glob, GLOB_TEXT, text_part_of(tool->name)) == MATCH_YES)
                return true;
    return false;
}

static bool may_read_source(const struct grant *grant, struct request request, enum reading reading)
{
    if (!(grant->effects & EFFECT_BIT(EFFECT_READ)) ||
        (grant->recipients.count > 0 && !grant->recipients.is_optional))
        return false;
    for (size_t i = 0; i < grant->resources.count; i++) {
        struct location pattern = grant->resources.patterns[i];
        struct pattern_buffer buffer UNZEROED;
        pattern_expand_widely(&pattern, request.folders, &buffer);
        if (pattern_may_reach(&pattern, &request.resource, reading == READS_TREE) ||
            (request.part == PART_TARGET && text_part_is(pattern.scheme, "file") &&
             text_part_is(request.resource.scheme, "file") &&
             shell_glob_may_match(request.resource.path, &pattern, reading == READS_TREE)))
            return true;
    }
    request.effect = EFFECT_READ;
    return grant->resources.count == 0 &&
           (grant_covers(grant, &request) != MATCH_NO ||
            (text_part_is(request.resource.scheme, "file") && names_file_reader(grant)));
}

bool ratchet_fires_on_action(const struct ratchet_rule *rule, const struct event *action,
                             const struct task_folders *folders, enum reading reading)
{
    if (ratchet_fires_on_label(rule, action))
        return true;
    if (!rule->grant)
        return false;
    const struct request request = request_of(action, folders);
    return grant_use(rule->grant, &request) != USE_NONE ||
           (reading != READS_NOTHING && may_read_source(rule->grant, request, reading));
}

void ratchet_add_removals(GPtrArray *removes, const struct ceiling *ceiling,
                          const struct event *action, enum reading reading)
{
    for (size_t i = 0; i < ceiling->template->rule_count; i++) {
        const struct ratchet_rule *rule = &ceiling->template->rules[i];
        if (!ratchet_fires_on_action(rule, action, ceiling->folders, reading))
            continue;
        for (size_t j = 0; j < rule->remove_count; j++) {
            const struct grant_status *status = ceiling_status(ceiling, rule->remove[j]);
            if (!status->is_left_out && !status->removed_by &&
                !g_ptr_array_find(removes, rule->remove[j], NULL))
                g_ptr_array_add(removes, (void *)rule->remove[j]);
        }
    }
}

bool ratchet_rule_removes(const struct ratchet_rule *rule, const char *id)
{
    for (size_t i = 0; i < rule->remove_count; i++)
        if (g_str_equal(rule->remove[i]->id, id))
            return true;
    return false;
}

bool ratchet_can_remove(const struct template *template, const char *id)
{
    for (size_t i = 0; i < template->rule_count; i++)
        if (ratchet_rule_removes(&template->rules[i], id))
            return true;
    return false;
}
