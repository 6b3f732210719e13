#include "policy/template.h"

#include "base/hash_table.h"
#include "base/suggest.h"
#include "policy/template_keys.h"

static uint32_t read_effects(const json_t *names)
{
    if (!names)
        return ANY_EFFECT;
    uint32_t effects = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        effects |= EFFECT_BIT(
            field_choice_find(FIELD_EFFECT, json_string_value(name), json_string_length(name)));
    }
    if ((effects & EFFECT_BIT(EFFECT_WRITE)) || (effects & CREATE_AND_UPDATE) == CREATE_AND_UPDATE)
        effects |= CREATE_AND_UPDATE | EFFECT_BIT(EFFECT_WRITE);
    return effects;
}

static bool read_patterns(struct template *self, const json_t *grant, const char *key,
                          struct pattern_list *list, GError **error)
{
    const json_t *texts = json_object_get(grant, key);
    list->count = json_array_size(texts);
    list->is_optional = json_has_text(json_object_get(grant, "optional"), key);
    list->patterns = arena_new(&self->arena, struct location, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (!pattern_compile(json_string_value(json_array_get(texts, i)), self->syntax,
                             &self->arena, &list->patterns[i], error))
            return fail_within(error, "%s[%zu]: ", key, i);
    return true;
}

static void read_commands(const json_t *texts, struct arena *arena, struct grant *grant)
{
    grant->command_count = json_array_size(texts);
    grant->commands = arena_new(arena, const char *, grant->command_count);
    for (size_t i = 0; i < grant->command_count; i++)
        grant->commands[i] = json_string_value(json_array_get(texts, i));
}

static enum approval_need read_approval(const json_t *value)
{
    if (json_is_string(value))
        return APPROVAL_USER;
    return json_is_true(value) ? APPROVAL_APPROVER : APPROVAL_NONE;
}

static bool read_grant(struct template *self, json_t *document, struct grant *grant, GError **error)
{
    const json_t *keep = json_object_get(document, "keep");
    *grant = (struct grant){
        .document = document,
        .id = json_text_at(document, "id"),
        .operation = text_part_of(json_text_at(document, "operation")),
        .effects = read_effects(json_object_get(document, "effects")),
        .approval = read_approval(json_object_get(document, "approval")),
        .is_confined = self->confines_shell,
        .allows_unknown_targets = json_is_true(json_object_get(document, "unknown_targets")),
        .private_hosts = json_is_true(json_object_get(document, "private")),
        .keep = keep && !json_is_false(keep),
        .period_days = json_integer_value(json_object_get(document, "period_days")),
        .supported_by = json_text_at(document, "supported_by"),
        .why = json_text_at(document, "why"),
        .ignores_loose_globs = json_is_false(json_object_get(document, "loose_globs")),
    };
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        grant->budget.of[measure] =
            json_integer_value(json_object_get(document, measure_key(measure)));
    read_commands(json_object_get(document, "commands"), &self->arena, grant);
    return read_patterns(self, document, "resources", &grant->resources, error) &&
           read_patterns(self, document, "recipients", &grant->recipients, error);
}

static bool read_grants(struct template *self, const char *key, struct grant **grants,
                        size_t *count, GError **error)
{
    const json_t *list = json_object_get(self->document, key);
    *count = json_array_size(list);
    *grants = arena_new(&self->arena, struct grant, *count);
    for (size_t i = 0; i < *count; i++)
        if (!read_grant(self, json_array_get(list, i), &(*grants)[i], error))
            return fail_within(error, "%s[%zu].", key, i);
    return true;
}

static bool index_grants(struct template *self, GError **error)
{
    for (size_t i = 0; i < self->grant_count; i++) {
        struct grant *grant = &self->grants[i];
        const struct grant *earlier = template_grant(self, grant->id);
        if (earlier)
            return fail(error, ERROR_INPUT, "grants[%zu].id: \"%s\" repeats the id of grants[%td]",
                        i, grant->id, earlier - self->grants);
        g_hash_table_insert(self->grants_by_id, (char *)grant->id, grant);
    }
    return true;
}

/* A record's `rule` names a grant or an entry of `deny`, so no two may share an id. */
static bool check_deny(const struct template *self, GError **error)
{
    g_autoptr(GHashTable) ids = string_map_new(NULL, NULL);
    for (size_t i = 0; i < self->deny_count; i++) {
        const struct grant *entry = &self->deny[i];
        if (template_grant(self, entry->id) || !g_hash_table_add(ids, (char *)entry->id))
            return fail(error, ERROR_INPUT, "deny[%zu].id: \"%s\" is already the id of %s", i,
                        entry->id, template_grant(self, entry->id) ? "a grant" : "another entry");
        if (!entry->operation.text && entry->effects == ANY_EFFECT && entry->command_count == 0 &&
            entry->resources.count == 0 && entry->recipients.count == 0)
            return fail(
                error, ERROR_INPUT,
                "deny[%zu]: it has no limit; to deny everything, write \"operation\": \"*\"", i);
    }
    return true;
}

static bool check_grants(const struct template *self, GError **error)
{
    if (self->is_baseline)
        return (self->grant_count == 0 && self->eligible_count == 0) ||
               fail(error, ERROR_INPUT, "%s: a baseline only denies, so leave this out",
                    self->grant_count > 0 ? "grants" : "eligible");
    return json_object_get(self->document, "grants") ||
           fail(error, ERROR_INPUT, "top level: \"grants\" is required");
}

static bool resolve_grant(const struct template *self, const char *id, const struct grant **grant,
                          GError **error)
{
    *grant = template_grant(self, id);
    if (*grant)
        return true;
    struct suggestion suggestion = { .typed = id };
    for (size_t i = 0; i < self->grant_count; i++)
        suggestion_offer(&suggestion, self->grants[i].id);
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_INPUT, "no grant has the id \"%s\"%s", id, hint);
}

static bool read_rule(struct template *self, const json_t *document, struct ratchet_rule *rule,
                      GError **error)
{
    const json_t *when = json_object_get(document, "when");
    const json_t *remove = json_object_get(document, "remove");
    *rule = (struct ratchet_rule){
        .classification = json_text_at(when, "classification"),
        .remove = arena_new(&self->arena, const struct grant *, json_array_size(remove)),
        .remove_count = json_array_size(remove),
    };
    const char *trigger = json_text_at(when, "grant");
    if (!trigger && !rule->classification)
        return fail(error, ERROR_INPUT, "when: needs \"grant\" or \"classification\"");
    if (trigger && !resolve_grant(self, trigger, &rule->grant, error))
        return fail_within(error, "when.grant: ");
    for (size_t i = 0; i < rule->remove_count; i++)
        if (!resolve_grant(self, json_string_value(json_array_get(remove, i)), &rule->remove[i],
                           error))
            return fail_within(error, "remove[%zu]: ", i);
    return true;
}

static bool read_rules(struct template *self, GError **error)
{
    const json_t *list = json_object_get(self->document, "ratchet");
    self->rule_count = json_array_size(list);
    self->rules = arena_new(&self->arena, struct ratchet_rule, self->rule_count);
    for (size_t i = 0; i < self->rule_count; i++)
        if (!read_rule(self, json_array_get(list, i), &self->rules[i], error))
            return fail_within(error, "ratchet[%zu].", i);
    return true;
}

struct template *template_from_record(json_t *document, enum pattern_syntax syntax, GError **error)
{
    if (!template_check_keys(document, error))
        return NULL;
    g_autoptr(Template) self = g_new0(struct template, 1);
    self->document = json_incref(document);
    self->name = json_text_at(document, "name");
    self->version = json_integer_value(json_object_get(document, "version"));
    self->owner = json_text_at(document, "owner");
    self->purpose = json_text_at(document, "purpose");
    self->max_seconds = json_integer_value(json_object_get(document, "max_seconds"));
    self->is_baseline = json_is_true(json_object_get(document, "baseline"));
    self->confines_shell = json_is_true(json_object_get(document, "confine_shell"));
    self->syntax = syntax;
    self->grants_by_id = string_map_new(NULL, NULL);
    if (!read_grants(self, "grants", &self->grants, &self->grant_count, error) ||
        !read_grants(self, "eligible", &self->eligible, &self->eligible_count, error) ||
        !read_grants(self, "deny", &self->deny, &self->deny_count, error) ||
        !check_grants(self, error) || !index_grants(self, error) || !check_deny(self, error) ||
        !read_rules(self, error))
        return NULL;
    return g_steal_pointer(&self);
}

struct template *template_from_json(json_t *document, GError **error)
{
    return template_from_record(document, PATTERNS_CURRENT, error);
}

void template_free(struct template *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->grants_by_id);
    json_decref(self->document);
    arena_clear(&self->arena);
    g_free(self);
}

const struct grant *template_grant(const struct template *self, const char *id)
{
    return g_hash_table_lookup(self->grants_by_id, id);
}

bool template_is_trigger(const struct template *self, const struct grant *grant)
{
    for (size_t i = 0; i < self->rule_count; i++)
        if (self->rules[i].grant == grant)
            return true;
    return false;
}

char *template_text(const struct template *self)
{
    return json_dumps(self->document, JSON_COMPACT | JSON_SORT_KEYS);
}
