#include "enforce/remote/kept_state.h"

#include "base/hash_table.h"
#include "enforce/remote/contact.h"
#include "enforce/remote/outbox_destination.h"
#include "enforce/remote/state_folder.h"
#include "enforce/remote/state_request.h"
#include "enforce/remote/task_file.h"
#include "enforce/remote/template_cache.h"
#include "query/registry.h"

enum {
    /* Reading each costs a scan of the log, while a hook waits. */
    TAKEN_OVER_MAX = 16,
};

static const GTimeSpan refresh_limit = 10 * G_TIME_SPAN_SECOND;

char *kept_state_folder(const struct outbox_options *options)
{
    g_autofree char *name = destination_name(options);
    return g_build_filename(options->folder, OUTBOX_FOLDER, OUTBOX_STATE_FOLDER, name, NULL);
}

bool kept_state_read(const struct outbox_options *options, struct live_task *task, GError **error)
{
    g_autofree char *folder = kept_state_folder(options);
    g_autofree char *path = g_build_filename(options->folder, OUTBOX_FOLDER, DIGEST_KEY_FILE, NULL);
    struct digest_key key = { 0 };
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !key_file_read(path, key.bytes, error))
        return false;
    g_auto(TaskFile) file = { .folder = folder, .key = &key };
    task_file_load(&file, task);
    return !file.is_lost ||
           fail(error, ERROR_FAILED,
                "this machine's copy of the task's state was erased or is damaged. The task's next "
                "enforced call fetches it again");
}

/* A token that is refused one template is still good for the others. */
static bool refresh_template(struct outbox *outbox, const char *name)
{
    const char *folder = outbox_state_folder(outbox);
    const struct state_request request = { ANY_TASK, .template = name };
    g_auto(StateAnswer) answer =
        state_request_send(outbox_client(outbox, refresh_limit), &request, NULL);
    outbox_note_sender(outbox, json_text_at(answer.document, "sender"));
    g_autoptr(FileLock) lock = answer.document ? state_folder_lock(folder, NULL) : NULL;
    return lock && template_cache_update(folder, answer.templates, name, NULL);
}

void kept_state_refresh_templates(struct outbox *outbox)
{
    const char *folder = outbox_state_folder(outbox);
    g_autoptr(json_t) names = template_cache_wanted(folder);
    bool is_refreshed = false;
    for (size_t i = 0; i < json_array_size(names); i++)
        is_refreshed |= refresh_template(outbox, json_string_value(json_array_get(names, i)));
    if (is_refreshed || refresh_template(outbox, NULL))
        contact_note(folder, CONTACT_ANSWERED);
}

static bool take_over_templates(const char *folder, struct snapshot *snapshot, GError **error)
{
    g_autoptr(json_t) cached = template_cache_read(folder);
    if (cached)
        return true;
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    g_autoptr(Registry) registry = registry_load(source, error);
    if (!registry)
        return false;
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(json_t) list = registry_to_json(
            registry, registry_find_at(registry, names->pdata[i], INT64_MAX), NULL);
        if (!template_cache_update(folder, list, names->pdata[i], error))
            return false;
    }
    return true;
}

struct recent_tasks {
    GHashTable *links; /* from an id to its place in the queue */
    GQueue ids;        /* the last to be used first */
};

static enum visit note_task(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct recent_tasks *recent = context;
    const char *id = event_text(record, FIELD_TASK);
    if (!id || event_time(record) < g_get_real_time() - STATE_LIFETIME)
        return VISIT_NEXT;
    GList *link = g_hash_table_lookup(recent->links, id);
    if (link) {
        g_queue_unlink(&recent->ids, link);
    } else {
        link = g_list_prepend(NULL, g_strdup(id));
        g_hash_table_insert(recent->links, link->data, link);
    }
    g_queue_push_head_link(&recent->ids, link);
    return VISIT_NEXT;
}

/* Without a log, the task is marked as lost, so that it cannot pass for a new one offline. */
static bool take_over_task(struct outbox *outbox, const char *id, struct store *log, GError **error)
{
    struct live_task old = { .id = id }, kept = { .id = id };
    g_auto(TaskFile) file = { .folder = outbox_state_folder(outbox),
                              .key = outbox_digest_key(outbox) };
    task_file_load(&file, &kept);
    bool is_saved = log ? live_task_refresh(&old, log, error) : true;
    if (is_saved && log) {
        g_autoptr(json_t) state = live_task_to_json(&old);
        g_autoptr(json_t) templates =
            registry_to_json(old.registry, old.state.ceiling.template, NULL);
        file.is_ahead = true;
        is_saved = task_file_merge(&file, &kept, state, templates, error) &&
                   task_file_save(&file, &kept, error);
    } else if (is_saved && !file.content) {
        g_autoptr(json_t) nothing = json_object();
        g_autofree char *folder = state_folder_of_tasks(file.folder);
        is_saved = state_file_write(folder, file.name, nothing, false, error);
    }
    live_task_clear(&old);
    live_task_clear(&kept);
    return is_saved;
}

bool kept_state_take_over(struct outbox *outbox, struct store *old_log, GError **error)
{
    const char *folder = outbox_state_folder(outbox);
    g_autoptr(FileLock) lock = state_folder_lock(folder, error);
    g_autoptr(Snapshot) snapshot = lock ? snapshot_new(old_log, error) : NULL;
    g_autoptr(GHashTable) links = string_map_new(g_free, NULL);
    struct recent_tasks recent = { links, G_QUEUE_INIT };
    g_auto(Selection) all;
    selection_init(&all);
    all.fields = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_TASK);
    bool is_saved = snapshot && take_over_templates(folder, snapshot, error) &&
                    snapshot_scan(snapshot, &all, note_task, &recent, error);
    g_clear_pointer(&snapshot, snapshot_free);
    size_t count = 0;
    for (const GList *link = recent.ids.head; is_saved && link; link = link->next)
        is_saved =
            take_over_task(outbox, link->data, count++ < TAKEN_OVER_MAX ? old_log : NULL, error);
    g_queue_clear(&recent.ids);
    g_autofree char *tasks = state_folder_of_tasks(folder);
    return is_saved && folder_sync(tasks, error);
}
