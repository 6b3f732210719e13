#include "policy/ratchet.h"

bool ratchet_fires_on_label(const struct ratchet_rule *rule, const struct event *record)
{
    return rule->classification &&
           event_list_has(record, FIELD_CLASSIFICATION, rule->classification);
}

static bool may_use(const struct grant *grant, const struct event *action)
{
    const struct request request = request_of(action);
    return grant_use(grant, &request) != USE_NONE;
}

/* Errs towards yes, for a wildcard that spans folders. `folder` ends in a slash. */
static bool may_match_below(const char *pattern, const char *folder)
{
    const size_t fixed = strcspn(pattern, "*");
    const bool spans = strstr(pattern + fixed, "**") || strchr(pattern + fixed, '/');
    return g_str_has_prefix(pattern, folder) || (spans && strncmp(pattern, folder, fixed) == 0);
}

static bool may_use_below(const struct grant *grant, const struct event *search)
{
    const json_t *patterns = json_object_get(grant->document, "resources");
    const char *resource = event_text(search, FIELD_RESOURCE);
    g_autofree char *folder =
        resource ? g_strconcat(resource, g_str_has_suffix(resource, "/") ? "" : "/", NULL) : NULL;
    for (size_t i = 0; folder && i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        if (!may_match_below(pattern, folder))
            continue;
        struct event below = *search;
        event_set_text(&below, FIELD_RESOURCE, pattern);
        if (may_use(grant, &below))
            return true;
    }
    return false;
}

bool ratchet_fires_on_action(const struct ratchet_rule *rule, const struct event *action,
                             bool is_recursive)
{
    if (ratchet_fires_on_label(rule, action))
        return true;
    return rule->grant &&
           (may_use(rule->grant, action) || (is_recursive && may_use_below(rule->grant, action)));
}

void ratchet_add_removals(GPtrArray *removes, const struct ceiling *ceiling,
                          const struct event *action, bool is_recursive)
{
    for (size_t i = 0; i < ceiling->template->rule_count; i++) {
        const struct ratchet_rule *rule = &ceiling->template->rules[i];
        if (!ratchet_fires_on_action(rule, action, is_recursive))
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
