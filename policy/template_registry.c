#include "policy/template_registry.h"

#include "base/hash_table.h"
#include "base/suggest.h"

struct registry {
    GHashTable *versions; /* by name, a GPtrArray of struct template */
    GPtrArray *baselines; /* those arrays in which some version is a baseline */
};

/* The position of the first template whose version is not below this one. */
static guint position_of(const GPtrArray *versions, int64_t version)
{
    guint low = 0;
    for (guint high = versions->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (((const struct template *)versions->pdata[middle])->version < version)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct registry *registry_new(void)
{
    struct registry *registry = g_rc_box_new(struct registry);
    registry->versions = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref);
    registry->baselines = g_ptr_array_new();
    return registry;
}

void registry_insert(struct registry *registry, struct template *added, int64_t time)
{
    added->registered = time;
    GPtrArray *versions = g_hash_table_lookup(registry->versions, added->name);
    if (!versions) {
        versions = g_ptr_array_new_with_free_func((GDestroyNotify)template_free);
        g_hash_table_insert(registry->versions, g_strdup(added->name), versions);
    }
    g_ptr_array_insert(versions, (gint)position_of(versions, added->version), added);
    if (added->is_baseline && !g_ptr_array_find(registry->baselines, versions, NULL))
        g_ptr_array_add(registry->baselines, versions);
}

struct registry *registry_ref(struct registry *registry)
{
    return g_rc_box_acquire(registry);
}

static void registry_clear(void *data)
{
    struct registry *registry = data;
    g_hash_table_unref(registry->versions);
    g_ptr_array_unref(registry->baselines);
}

void registry_free(struct registry *registry)
{
    if (registry)
        g_rc_box_release_full(registry, registry_clear);
}

GPtrArray *registry_names(const struct registry *registry)
{
    return string_map_sorted_keys(registry->versions);
}

const GPtrArray *registry_versions(const struct registry *registry, const char *name,
                                   GError **error)
{
    const GPtrArray *versions = g_hash_table_lookup(registry->versions, name);
    if (versions)
        return versions;
    struct suggestion suggestion = { .typed = name };
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++)
        suggestion_offer(&suggestion, names->pdata[i]);
    g_autofree char *hint = suggestion_phrase(&suggestion);
    fail(error, ERROR_USAGE, "no template named \"%s\" is registered%s", name, hint);
    return NULL;
}

const struct template *registry_find(const struct registry *registry, const char *name,
                                     int64_t version)
{
    const GPtrArray *versions = g_hash_table_lookup(registry->versions, name);
    if (!versions)
        return NULL;
    const guint position = position_of(versions, version);
    const struct template *found = position < versions->len ? versions->pdata[position] : NULL;
    return found && found->version == version ? found : NULL;
}

const struct template *registry_find_at(const struct registry *registry, const char *name,
                                        int64_t time)
{
    const GPtrArray *versions = g_hash_table_lookup(registry->versions, name);
    if (!versions)
        return NULL;
    guint position = versions->len - 1;
    while (position > 0 && ((const struct template *)versions->pdata[position])->registered > time)
        position--;
    return versions->pdata[position];
}

/* A later version need not repeat `baseline`, so that leaving it out lifts nothing by accident. */
static const struct template *baseline_at(const GPtrArray *versions, int64_t time)
{
    const struct template *newest = NULL;
    for (guint i = 0; i < versions->len; i++) {
        const struct template *version = versions->pdata[i];
        if (version->registered <= time && (version->is_baseline || newest))
            newest = version->deny_count > 0 ? version : NULL;
    }
    return newest;
}

const struct template *registry_next_baseline(const struct registry *registry, int64_t time,
                                              size_t *position)
{
    while (registry && *position < registry->baselines->len) {
        const struct template *found = baseline_at(registry->baselines->pdata[(*position)++], time);
        if (found)
            return found;
    }
    return NULL;
}

void registry_list_baselines(const struct registry *registry, GPtrArray *list)
{
    for (guint i = 0; i < registry->baselines->len; i++)
        g_ptr_array_extend(list, registry->baselines->pdata[i], NULL, NULL);
}

static gboolean has_several(void *name G_GNUC_UNUSED, void *versions, void *context G_GNUC_UNUSED)
{
    return ((const GPtrArray *)versions)->len > 1;
}

bool registry_has_several_versions(const struct registry *registry)
{
    return g_hash_table_find(registry->versions, has_several, NULL) != NULL;
}

bool registry_has_approvals(const struct registry *registry)
{
    g_autoptr(GPtrArray) names = registry_names(registry);
    bool found = false;
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *versions = registry_versions(registry, names->pdata[i], NULL);
        for (guint j = 0; j < versions->len; j++) {
            const struct template *template = versions->pdata[j];
            for (size_t k = 0; k < template->grant_count; k++)
                found |= template->grants[k].approval != APPROVAL_NONE;
            found |= template->deny_count > 0;
        }
    }
    return found;
}
