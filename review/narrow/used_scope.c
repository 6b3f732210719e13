#include "review/narrow/used_scope.h"

#include "base/hash_table.h"
#include "review/narrow/pattern_candidates.h"

#define CREATE_AND_UPDATE (EFFECT_BIT(EFFECT_CREATE) | EFFECT_BIT(EFFECT_UPDATE))

enum {
    RESOURCES_ADDED_MAX = 64 /* a longer list is harder to check than the pattern it replaces */
};

void used_scope_init(struct used_scope *self, const struct grant *grant)
{
    *self = (struct used_scope){
        .grant = grant,
        .candidates = g_new0(struct pattern_candidates *, grant->resources.count),
    };
}

void used_scope_clear(struct used_scope *self)
{
    for (size_t i = 0; i < self->grant->resources.count; i++)
        pattern_candidates_free(self->candidates[i]);
    g_free((gpointer)self->candidates);
}

/* The least that a list of effects can name to cover these, among the grant's own. */
static uint32_t effects_to_cover(const struct grant *grant, uint32_t effects)
{
    if (effects & EFFECT_BIT(EFFECT_UNKNOWN))
        return grant->effects;
    if (effects & EFFECT_BIT(EFFECT_WRITE))
        effects |= CREATE_AND_UPDATE;
    if ((effects & CREATE_AND_UPDATE) == CREATE_AND_UPDATE)
        effects |= EFFECT_BIT(EFFECT_WRITE);
    return effects & grant->effects;
}

void used_scope_add(struct used_scope *self, const struct run_mark *run,
                    const struct request *request)
{
    const enum effect effect = request->is_tunnel ? EFFECT_UNKNOWN : request->effect;
    self->effects = effects_to_cover(self->grant, self->effects | EFFECT_BIT(effect));
    for (size_t i = 0; i < self->grant->resources.count; i++) {
        const struct location *pattern = &self->grant->resources.patterns[i];
        const enum match match = pattern_admits(pattern, request);
        if (match == MATCH_NO)
            continue;
        if (!self->candidates[i])
            self->candidates[i] = pattern_candidates_new(pattern);
        pattern_candidates_add(self->candidates[i], run, request, match == MATCH_YES);
    }
}

void used_scope_add_all(struct used_scope *self)
{
    self->effects = self->grant->effects;
    self->needs_all_resources = true;
}

static bool lists(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
            return true;
    return false;
}

/* NULL if all are needed. `write` stays only where the owner wrote it so. */
static json_t *narrowed_effects(const struct grant *grant, uint32_t needed)
{
    if (needed == grant->effects)
        return NULL;
    const bool says_write = (needed & EFFECT_BIT(EFFECT_WRITE)) &&
                            lists(json_object_get(grant->document, "effects"), "write");
    const uint32_t named = needed & ~(says_write ? CREATE_AND_UPDATE : EFFECT_BIT(EFFECT_WRITE));
    json_t *names = json_array();
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++)
        if (named & EFFECT_BIT(effect))
            json_array_append_new(names, json_string(field_choice_name(FIELD_EFFECT, effect)));
    return names;
}

/* Whether one of the patterns matches the very text of `old`. That errs towards yes, which at worst
 * passes up a narrowing. */
static bool still_admit(const json_t *patterns, const struct location *old)
{
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const struct location pattern = location_of(json_string_value(json_array_get(patterns, i)));
        if (pattern_match(&pattern, old) == MATCH_YES)
            return true;
    }
    return false;
}

static void append_once(json_t *array, GHashTable *present, const char *text)
{
    if (g_hash_table_add(present, (gpointer)text))
        json_array_append_new(array, json_string(text));
}

/* NULL if all are needed. A grant without resources gets none: a grant that names a host covers
 * tunnels to it, which the old one did not. */
static json_t *narrowed_resources(const struct used_scope *self)
{
    const struct pattern_list *old = &self->grant->resources;
    const json_t *written = json_object_get(self->grant->document, "resources");
    g_autoptr(json_t) patterns = json_array();
    g_autoptr(GHashTable) present = string_map_new(NULL, NULL);
    for (size_t i = 0; i < old->count; i++) {
        if (!self->candidates[i])
            continue;
        g_autoptr(GPtrArray) stable = pattern_candidates_stable(self->candidates[i]);
        if (!stable)
            append_once(patterns, present, json_string_value(json_array_get(written, i)));
        for (guint k = 0; stable && k < stable->len; k++)
            append_once(patterns, present, stable->pdata[k]);
    }
    if (self->needs_all_resources ||
        json_array_size(patterns) > MAX(old->count, RESOURCES_ADDED_MAX))
        return NULL;
    for (size_t i = 0; i < old->count; i++)
        if (!g_hash_table_contains(present, json_string_value(json_array_get(written, i))) &&
            !still_admit(patterns, &old->patterns[i]))
            return g_steal_pointer(&patterns);
    return NULL;
}

json_t *used_scope_narrowed_grant(const struct used_scope *self, uint32_t kept_effects)
{
    if (self->effects == 0)
        return NULL;
    json_t *effects =
        narrowed_effects(self->grant, effects_to_cover(self->grant, self->effects | kept_effects));
    json_t *resources = narrowed_resources(self);
    if (!effects && !resources)
        return NULL;
    json_t *grant = json_deep_copy(self->grant->document);
    if (effects)
        json_object_set_new(grant, "effects", effects);
    if (resources)
        json_object_set_new(grant, "resources", resources);
    return grant;
}
