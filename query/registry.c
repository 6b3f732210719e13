#include "query/registry.h"

#include "base/hash_table.h"
#include "base/suggest.h"

#include <inttypes.h>

struct registry {
    GHashTable *versions; /* by name, a GPtrArray of struct template */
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

/* Takes the template. */
static void insert(struct registry *registry, struct template *added)
{
    GPtrArray *versions = g_hash_table_lookup(registry->versions, added->name);
    if (!versions) {
        versions = g_ptr_array_new_with_free_func((GDestroyNotify)template_free);
        g_hash_table_insert(registry->versions, g_strdup(added->name), versions);
    }
    g_ptr_array_insert(versions, (gint)position_of(versions, added->version), added);
}

static enum visit load_record(struct event *record, void *context, GError **error)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    g_autoptr(GError) cause = NULL;
    struct template *loaded = template_from_json(document, &cause);
    if (!loaded) {
        fail(error, ERROR_DAMAGED, "record %" PRIu64 " holds no template that this aalog reads: %s",
             event_index(record), cause->message);
        return VISIT_FAIL;
    }
    insert(context, loaded);
    return VISIT_NEXT;
}

struct registry *registry_load(struct record_source *source, GError **error)
{
    g_autoptr(Registry) registry = g_new0(struct registry, 1);
    registry->versions = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref);
    if (!source->find(source, CATALOG_ADMIN_RECORDS,
                      field_choice_name(FIELD_KIND, KIND_LOG_TEMPLATE), load_record, registry,
                      error))
        return NULL;
    return g_steal_pointer(&registry);
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    g_hash_table_unref(registry->versions);
    g_free(registry);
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

void registry_record(struct batch *batch, const struct template *added)
{
    g_autofree char *text = template_text(added);
    struct event record;
    event_init_log(&record, KIND_LOG_TEMPLATE);
    event_set_text(&record, FIELD_TEMPLATE, added->name);
    event_set_number(&record, FIELD_TEMPLATE_VERSION, added->version);
    event_set_text(&record, FIELD_DOCUMENT, text);
    batch_add(batch, &record);
}

static bool submit(struct registry *registry, struct submission *submission, struct batch *batch,
                   GError **error)
{
    const struct template *content = submission->content;
    const struct template *known = registry_find(registry, content->name, content->version);
    submission->is_new = !known;
    if (known)
        return json_equal(known->document, content->document) ||
               fail(error, ERROR_INPUT,
                    "%s: version %" PRId64 " of \"%s\" already has other content, and a version "
                    "never changes; give this one a new number",
                    submission->origin, content->version, content->name);
    struct template *copy = template_from_json(content->document, error);
    if (!copy)
        return false;
    insert(registry, copy);
    registry_record(batch, content);
    return true;
}

bool registry_submit(struct registry *registry, struct submission *submissions, size_t count,
                     struct batch *batch, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!submit(registry, &submissions[i], batch, error))
            return false;
    return true;
}

bool registry_add(struct store *store, struct submission *submissions, size_t count, GError **error)
{
    g_autoptr(JournalLock) lock = store_lock_admin_records(store, error);
    g_autoptr(Snapshot) snapshot = lock ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return false;
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    g_autoptr(Registry) registry = registry_load(source, error);
    if (!registry)
        return false;
    g_autoptr(Batch) batch = batch_new();
    return registry_submit(registry, submissions, count, batch, error) &&
           (batch_count(batch) == 0 || store_append(store, &batch, 1, error));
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
                found |= template->grants[k].approval;
        }
    }
    return found;
}

int64_t task_deadline(const struct event *start, const struct template *template)
{
    if (event_has(start, FIELD_EXPIRES))
        return event_number(start, FIELD_EXPIRES);
    if (!template || template->max_seconds == 0 || template->max_seconds > INT32_MAX)
        return INT64_MAX;
    return event_time(start) + template->max_seconds * G_TIME_SPAN_SECOND;
}
