#include "review/narrow/narrowed_grant.h"

#include "policy/template_edit.h"
#include "review/usage/held_grants.h"

#define ONLY_READ EFFECT_BIT(EFFECT_READ)

static bool could_tunnel_past_budget(const struct template *template, const struct grant *grant)
{
    for (size_t i = 0; i < template->grant_count; i++)
        if (grant_has_budget(&template->grants[i]) &&
            grants_may_share_tunnel(grant, &template->grants[i]))
            return true;
    return false;
}

/* Whether a grant without that list should get one. A list would make a ratchet's trigger fire less
 * often. Naming a host also covers tunnels to it, which matters where they are being denied or
 * counted against a budget. And a
 * confined shell may touch the resources that a grant of any operation names. */
static bool may_gain_list(const struct usage *usage, const struct used_scope *scope, enum side side)
{
    if (template_is_trigger(usage->newest, scope->grant))
        return false;
    const bool would_serve_shell =
        scope->grant->is_confined && !text_part_is(scope->grant->operation, "*");
    return side == SIDE_RECIPIENT ||
           (used_scope_has_change(scope) && !usage->has_denied_tunnel && !would_serve_shell &&
            !could_tunnel_past_budget(usage->newest, scope->grant));
}

struct narrowed_grant narrowed_grant_of(const struct usage *usage, const struct grant_usage *grant,
                                        double budget)
{
    struct narrowed_grant self = { .usage = grant, .runs = &usage->table };
    struct run_set used = used_scope_runs(&grant->scope);
    const uint32_t since = run_table_ranks(&usage->table, &used).first;
    run_set_clear(&used);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct narrowed_list *list = &self.lists[side];
        *list = narrowed_list_of(&grant->scope, side, &usage->table, since, budget);
        if (list->patterns && grant_list(grant->scope.grant, side)->count == 0 &&
            !may_gain_list(usage, &grant->scope, side))
            g_clear_pointer(&list->patterns, json_decref);
    }
    self.commands = narrowed_commands_of(
        &grant->scope, &usage->table, (struct generalisation){ .since = since, .budget = budget });
    if (grant->scope.grant->command_count == 0 &&
        template_is_trigger(usage->newest, grant->scope.grant))
        g_clear_pointer(&self.commands.patterns, json_decref);
    return self;
}

void narrowed_grant_clear(struct narrowed_grant *self)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        narrowed_list_clear(&self->lists[side]);
    narrowed_list_clear(&self->commands);
}

void narrowed_grant_list_needs(const struct narrowed_grant *self, GArray *needs)
{
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++)
        needs_add(needs, &self->usage->scope.by_effect[effect], self->usage->held->first_rank);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (self->lists[side].patterns)
            g_array_append_vals(needs, self->lists[side].needs->data, self->lists[side].needs->len);
    if (self->commands.patterns)
        g_array_append_vals(needs, self->commands.needs->data, self->commands.needs->len);
}

/* NULL if all are needed. `write` stays only where the owner wrote it so. */
static json_t *narrowed_effects(const struct grant *grant, uint32_t needed)
{
    if (needed == grant->effects)
        return NULL;
    const bool says_write = (needed & EFFECT_BIT(EFFECT_WRITE)) &&
                            json_has_text(json_object_get(grant->document, "effects"), "write");
    return effects_json(needed & ~(says_write ? CREATE_AND_UPDATE : EFFECT_BIT(EFFECT_WRITE)));
}

json_t *narrowed_grant_document(const struct narrowed_grant *self, uint32_t kept_effects)
{
    const struct used_scope *scope = &self->usage->scope;
    if (scope->effects == 0)
        return NULL;
    g_autoptr(json_t) document = json_deep_copy(scope->grant->document);
    json_t *effects = narrowed_effects(
        scope->grant, effects_to_cover(scope->grant, scope->effects | kept_effects));
    if (effects)
        json_object_set_new(document, "effects", effects);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!self->lists[side].patterns)
            continue;
        json_object_set(document, side_key(side), self->lists[side].patterns);
        if (grant_list(scope->grant, side)->count == 0)
            grant_set_optional(document, side_key(side), scope->lists[side].is_lacking);
    }
    if (self->commands.patterns)
        json_object_set(document, "commands", self->commands.patterns);
    return json_equal(document, scope->grant->document) ? NULL : g_steal_pointer(&document);
}

static enum power power_of(const struct grant *grant, uint32_t effects)
{
    if (effects != ONLY_READ)
        return POWER_CHANGES;
    for (size_t i = 0; i < grant->resources.count; i++) {
        const struct location *pattern = &grant->resources.patterns[i];
        if (pattern->is_web || *location_text(pattern) == '*')
            return POWER_EGRESS;
    }
    return grant->resources.count == 0 ? POWER_ANY_READ : POWER_READS;
}

struct grant_removal removal_of_unused(const struct grant *grant, const char *key, uint32_t effects)
{
    return (struct grant_removal){ .key = key,
                                   .effects = effects,
                                   .grant = grant,
                                   .power = power_of(grant, effects),
                                   .class = unused_class_of(grant) };
}

static struct grant_removal removal_of_list(const struct narrowed_grant *self, const char *key,
                                            const struct narrowed_list *list, enum power power,
                                            struct trend trend)
{
    return (struct grant_removal){
        .key = key,
        .entries = list->needs->len,
        .grant = self->usage->scope.grant,
        .power = power,
        .class = power == POWER_CHANGES ? RISK_CHANGE_LIST : RISK_READ_LIST,
        .risk = risk_of(self->runs, list->needs,
                        trend_is_unsettled(trend) ? trend : trend_of(self->runs, list->needs)),
        .part = 1,
    };
}

size_t narrowed_grant_removals(const struct narrowed_grant *self, const json_t *document,
                               struct trend trend, struct grant_removal *removals)
{
    const struct used_scope *scope = &self->usage->scope;
    const json_t *effects = json_object_get(document, "effects");
    size_t count = 0;
    if (effects && !json_equal(effects, json_object_get(scope->grant->document, "effects")))
        removals[count++] =
            removal_of_unused(scope->grant, "effects", scope->grant->effects & ~scope->effects);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct narrowed_list *list = &self->lists[side];
        if (!list->patterns)
            continue;
        const enum power power =
            side == SIDE_RECIPIENT ? POWER_CHANGES : power_of(scope->grant, scope->effects);
        removals[count++] = removal_of_list(self, side_key(side), list, power, trend);
    }
    if (self->commands.patterns)
        removals[count++] =
            removal_of_list(self, "commands", &self->commands, POWER_CHANGES, trend);
    return count;
}
