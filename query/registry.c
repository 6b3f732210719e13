#include "query/registry.h"

#include "policy/template_mistakes.h"

#include <inttypes.h>

static enum visit load_record(struct event *record, void *context, GError **error)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    const enum pattern_syntax syntax =
        event_attr(record, PATTERNS_ATTR) ? PATTERNS_CURRENT : PATTERNS_FORMAT_1;
    g_autoptr(GError) cause = NULL;
    struct template *loaded = template_from_record(document, syntax, &cause);
    if (!loaded) {
        fail(error, ERROR_DAMAGED, "record %" PRIu64 " holds no template that this aalog reads: %s",
             event_index(record), cause->message);
        return VISIT_FAIL;
    }
    registry_insert(context, loaded, event_time(record));
    return VISIT_NEXT;
}

struct registry *registry_load(struct record_source *source, GError **error)
{
    g_autoptr(Registry) registry = registry_new();
    if (!source->find(source, CATALOG_ADMIN_RECORDS,
                      field_choice_name(FIELD_KIND, KIND_LOG_TEMPLATE), load_record, registry,
                      error))
        return NULL;
    return g_steal_pointer(&registry);
}

json_t *registry_to_json(const struct registry *registry, const struct template *first,
                         const struct template *second)
{
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    registry_list_baselines(registry, versions);
    const guint baselines = versions->len;
    if (first)
        g_ptr_array_add(versions, (void *)first);
    if (second && second != first)
        g_ptr_array_add(versions, (void *)second);
    json_t *list = json_array();
    for (guint i = 0; i < versions->len; i++) {
        const struct template *template = versions->pdata[i];
        json_array_append_new(
            list,
            json_pack("{sO sb sI ss*}", "document", template->document, "baseline", i < baselines,
                      "registered", (json_int_t) template->registered, PATTERNS_ATTR,
                      template->syntax == PATTERNS_CURRENT ? PATTERNS_VERSION : NULL));
    }
    return list;
}

static bool merge_entry(struct registry *registry, const json_t *entry, GError **error)
{
    json_t *document = json_object_get(entry, "document");
    const char *name = json_text_at(document, "name");
    const struct template *known =
        name ? registry_find(registry, name,
                             json_integer_value(json_object_get(document, "version")))
             : NULL;
    if (known)
        return json_equal(known->document, document) ||
               fail(error, ERROR_INPUT, "version %" PRId64 " of \"%s\" has changed", known->version,
                    known->name);
    const enum pattern_syntax syntax =
        json_object_get(entry, PATTERNS_ATTR) ? PATTERNS_CURRENT : PATTERNS_FORMAT_1;
    struct template *added = template_from_record(document, syntax, error);
    if (added)
        registry_insert(registry, added, json_integer_value(json_object_get(entry, "registered")));
    return added != NULL;
}

bool registry_merge(struct registry *registry, const json_t *list, GError **error)
{
    if (!json_is_array(list))
        return fail(error, ERROR_INPUT, "the templates are not a list");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!merge_entry(registry, json_array_get(list, i), error))
            return false;
    return true;
}

void registry_record(struct batch *batch, const struct template *added)
{
    g_autofree char *text = template_text(added);
    struct event record;
    event_init_log(&record, KIND_LOG_TEMPLATE);
    event_set_text(&record, FIELD_TEMPLATE, added->name);
    event_set_number(&record, FIELD_TEMPLATE_VERSION, added->version);
    event_set_text(&record, FIELD_DOCUMENT, text);
    g_auto(Arena) arena = { 0 };
    event_append_attr(&record, PATTERNS_ATTR,
                      added->syntax == PATTERNS_CURRENT ? PATTERNS_VERSION : NULL, &arena);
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
    if (submission->is_written && !template_check_mistakes(content, error))
        return fail_within(error, "%s: ", submission->origin);
    struct template *copy = template_from_record(content->document, content->syntax, error);
    if (!copy)
        return false;
    registry_insert(registry, copy, g_get_real_time());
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
    g_autoptr(AdminLock) lock = store_lock_admin_records(store, error);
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
