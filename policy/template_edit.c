#include "policy/template_edit.h"

json_t *revision_new(const struct template *base)
{
    json_t *revision = json_deep_copy(base->document);
    json_object_set_new(revision, "version", json_integer(base->version + 1));
    return revision;
}

static bool is_text(const json_t *value, const char *text)
{
    return g_strcmp0(json_string_value(value), text) == 0;
}

/* Returns whether the rule still has a trigger and a target. */
static bool remove_grant_from_rule(json_t *rule, const char *id)
{
    json_t *when = json_object_get(rule, "when");
    if (is_text(json_object_get(when, "grant"), id))
        json_object_del(when, "grant");
    json_t *remove = json_object_get(rule, "remove");
    for (size_t i = json_array_size(remove); i-- > 0;)
        if (is_text(json_array_get(remove, i), id))
            json_array_remove(remove, i);
    return json_object_size(when) > 0 && json_array_size(remove) > 0;
}

void revision_revoke(json_t *revision, const char *id)
{
    json_t *rules = json_object_get(revision, "ratchet");
    for (size_t i = json_array_size(rules); i-- > 0;)
        if (!remove_grant_from_rule(json_array_get(rules, i), id))
            json_array_remove(rules, i);
    json_t *grants = json_object_get(revision, "grants");
    for (size_t i = json_array_size(grants); i-- > 0;)
        if (is_text(json_object_get(json_array_get(grants, i), "id"), id))
            json_array_remove(grants, i);
}

void revision_replace_grant(json_t *revision, const json_t *grant)
{
    json_t *grants = json_object_get(revision, "grants");
    for (size_t i = 0; i < json_array_size(grants); i++)
        if (json_equal(json_object_get(json_array_get(grants, i), "id"),
                       json_object_get(grant, "id")))
            json_array_set_new(grants, i, json_deep_copy(grant));
}

void revision_add_grant(json_t *revision, const json_t *grant)
{
    json_t *copy = json_deep_copy(grant);
    json_array_append_new(json_object_get(revision, "grants"), copy);
    const json_t *rules = json_object_get(revision, "ratchet");
    for (size_t i = 0; i < json_array_size(rules); i++)
        json_array_append(json_object_get(json_array_get(rules, i), "remove"),
                          json_object_get(copy, "id"));
}
