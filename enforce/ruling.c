#include "enforce/ruling.h"

/* Prefers a grant that needs no approval. Without one, `denial` says what came nearest. */
static const struct grant *find_grant(const struct standing *standing,
                                      const struct template *template,
                                      const struct request *request, enum reason *denial)
{
    const struct grant *found = NULL;
    *denial = REASON_NOT_GRANTED;
    for (size_t i = 0; i < template->grant_count; i++) {
        const struct grant *grant = &template->grants[i];
        if (grant_covers(grant, request) != MATCH_YES)
            continue;
        const enum reason bar = standing_bars(standing, template, grant);
        if (bar == REASON_RATCHET)
            *denial = bar;
        if (!bar && (!found || (found->approval && !grant->approval)))
            found = grant;
    }
    return found;
}

/* Any grant that may cover the request fires its rule, so that a wider one is no way round. */
static bool fires(const struct ratchet_rule *rule, const struct request *request, const char *label)
{
    return (rule->grant && grant_use(rule->grant, request) != USE_NONE) ||
           (label && g_strcmp0(rule->classification, label) == 0);
}

/* Errs towards yes, for a wildcard that spans folders. `folder` ends in a slash. */
static bool may_match_below(const char *pattern, const char *folder)
{
    const size_t fixed = strcspn(pattern, "*");
    const bool spans = strstr(pattern + fixed, "**") || strchr(pattern + fixed, '/');
    return g_str_has_prefix(pattern, folder) || (spans && strncmp(pattern, folder, fixed) == 0);
}

/* A search of a folder also reads what the grant names below it. */
static bool fires_below(const struct ratchet_rule *rule, const struct event *search)
{
    const json_t *patterns =
        rule->grant ? json_object_get(rule->grant->document, "resources") : NULL;
    const char *resource = event_text(search, FIELD_RESOURCE);
    g_autofree char *folder =
        resource ? g_strconcat(resource, g_str_has_suffix(resource, "/") ? "" : "/", NULL) : NULL;
    for (size_t i = 0; folder && i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        if (!may_match_below(pattern, folder))
            continue;
        struct event below = *search;
        event_set_text(&below, FIELD_RESOURCE, pattern);
        const struct request request = request_of(&below);
        if (fires(rule, &request, NULL))
            return true;
    }
    return false;
}

static void note_removals(struct ruling *ruling, const struct standing *standing,
                          const struct template *template, const struct ratchet_rule *rule)
{
    for (size_t i = 0; i < rule->remove_count; i++)
        if (!standing_bars(standing, template, rule->remove[i]) &&
            !g_ptr_array_find(ruling->removes, rule->remove[i], NULL))
            g_ptr_array_add(ruling->removes, (gpointer)rule->remove[i]);
}

void ruling_make(struct ruling *ruling, const struct standing *standing,
                 const struct template *template, const struct tool_call *call,
                 struct event *const *events)
{
    for (guint i = 0; i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        const struct request request = request_of(events[i]);
        enum reason denial = REASON_NOT_GRANTED;
        const struct grant *grant =
            target->unresolved ? NULL : find_grant(standing, template, &request, &denial);
        if (!grant) {
            ruling->denial = denial;
            if (target->unresolved)
                ruling->why =
                    "it is unclear what the call names; give at most 1,024 absolute paths, "
                    "plain URLs or single addresses";
            else
                ruling->why = denial == REASON_RATCHET
                                  ? "the task lost this permission when it read protected data"
                                  : "the task's template does not grant this";
            return;
        }
        event_set_text(events[i], FIELD_RULE, grant->id);
        ruling->needs_approval |= grant->approval;
        for (size_t rule = 0; rule < template->rule_count; rule++)
            if (fires(&template->rules[rule], &request, target->classification) ||
                (target->recursive && fires_below(&template->rules[rule], events[i])))
                note_removals(ruling, standing, template, &template->rules[rule]);
    }
}
