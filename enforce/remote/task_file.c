/*     {"task": live_task_to_json(), "template": registry_to_json(), "actor": NAME,
 *      "params_key": TEXT, "lost": BOOLEAN, "refused": BOOLEAN, "ahead": BOOLEAN,
 *      "decided": [[EVENT...]...]}
 */
#include "enforce/remote/task_file.h"

#include "enforce/recorder.h"
#include "enforce/remote/state_folder.h"
#include "enforce/remote/template_cache.h"
#include "event/canonical.h"
#include "query/registry.h"

#define NAME_PREFIX "task-"

enum {
    DECIDED_CALLS_MAX = 32,
    DECIDED_MAX_BYTES = 256 << 10,
};

void task_file_clear(struct task_file *file)
{
    g_free(file->name);
    g_free(file->params_key);
    json_decref(file->content);
    json_decref(file->templates);
    json_decref(file->decided);
    *file = (struct task_file){ file->folder, file->key, file->actor, .loads = file->loads };
}

static char *name_of(const struct digest_key *key, const char *task)
{
    g_autofree char *digest =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, key->bytes, sizeof key->bytes, task, -1);
    return g_strconcat(NAME_PREFIX, digest, NULL);
}

/* The task's own version may be older than any in the list. Where the two disagree, the collector
 * has been replaced, and the list counts. */
static bool set_templates(struct live_task *task, const json_t *list, const json_t *own,
                          GError **error)
{
    g_autoptr(Registry) registry = registry_new();
    const bool is_read = registry_merge(registry, list, error);
    (void)!registry_merge(registry, own, NULL);
    live_task_set_registry(task, registry);
    return is_read;
}

static bool are_same(const json_t *left, const json_t *right)
{
    return left == right || json_equal(left, right);
}

void task_file_load(struct task_file *file, struct live_task *task)
{
    g_autofree char *name = name_of(file->key, task->id);
    g_autofree char *folder = state_folder_of_tasks(file->folder);
    g_autoptr(json_t) content = state_file_read(folder, name);
    g_autoptr(json_t) templates = template_cache_read(file->folder);
    if (task->registry && g_strcmp0(name, file->name) == 0 && are_same(content, file->content) &&
        are_same(templates, file->templates))
        return;
    task_file_clear(file);
    live_task_clear(task);
    file->loads++;
    file->has_templates =
        set_templates(task, templates, json_object_get(content, "template"), NULL);
    file->is_lost = content && (!live_task_merge(task, json_object_get(content, "task"), NULL) ||
                                !json_is_false(json_object_get(content, "lost")));
    file->is_ahead = content && !json_is_false(json_object_get(content, "ahead"));
    file->is_refused = json_is_true(json_object_get(content, "refused"));
    file->params_key = g_strdup(json_text_at(content, "params_key"));
    file->decided = json_array();
    json_array_extend(file->decided, json_object_get(content, "decided"));
    file->name = g_steal_pointer(&name);
    file->content = g_steal_pointer(&content);
    file->templates = g_steal_pointer(&templates);
}

bool task_file_merge(struct task_file *file, struct live_task *task, const json_t *state,
                     const json_t *templates, GError **error)
{
    if ((templates &&
         !set_templates(task, templates, json_object_get(file->content, "template"), error)) ||
        !live_task_merge(task, state, error)) {
        task_file_clear(file);
        return false;
    }
    if (templates) {
        json_decref(file->templates);
        file->templates = template_cache_read(file->folder);
        file->has_templates = file->templates != NULL;
    }
    file->is_lost = file->is_refused = false;
    return true;
}

void task_file_offer_params_key(struct task_file *file, const struct live_task *task,
                                const char *key)
{
    if (!file->params_key && !task->state.start)
        file->params_key = g_strdup(key);
}

struct digest_key task_file_params_key(const struct task_file *file)
{
    struct digest_key key = *file->key;
    if (!file->params_key)
        return key;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(hash, (const guchar *)file->params_key, -1);
    g_checksum_get_digest(hash, key.bytes, &(gsize){ sizeof key.bytes });
    return key;
}

void task_file_add(struct task_file *file, struct live_task *task, const struct batch *batch)
{
    g_autoptr(json_t) before = live_task_to_json(task);
    for (size_t i = 0; i < batch_count(batch); i++) {
        struct event event;
        batch_get(batch, i, &event);
        live_task_add(task, &event);
    }
    g_autoptr(json_t) after = live_task_to_json(task);
    file->is_ahead |= !json_equal(before, after);
}

static json_t *event_to_json(const struct event *event)
{
    json_t *object = json_object();
    FOR_EACH_FIELD(id, event->present & RECALLED_FIELDS)
        json_object_set_new(object, fields[id].name, value_to_json(id, event->values[id]));
    return object;
}

static struct event *event_from_json(const json_t *object, struct arena *arena)
{
    struct event event;
    event_init(&event);
    FOR_EACH_FIELD(id, RECALLED_FIELDS) {
        json_t *json = json_object_get(object, fields[id].name);
        struct value value = { 0 };
        if (json && value_from_json(id, json, arena, &value))
            event_set(&event, id, value);
    }
    return event_copy(&event, arena);
}

static size_t size_of(const json_t *json)
{
    return json_dumpb(json, NULL, 0, JSON_COMPACT);
}

void task_file_remember(struct task_file *file, const struct batch *batch)
{
    struct event event;
    batch_get(batch, 0, &event);
    if (!event_has(&event, FIELD_COMMAND) || event_is_denied(&event))
        return;
    g_autoptr(json_t) call = json_array();
    for (size_t i = 0; i < batch_count(batch); i++) {
        batch_get(batch, i, &event);
        if (event_kind(&event) == KIND_ACTION)
            json_array_append_new(call, event_to_json(&event));
    }
    if (size_of(call) > DECIDED_MAX_BYTES)
        return;
    json_array_append(file->decided, call);
    while (json_array_size(file->decided) > DECIDED_CALLS_MAX ||
           size_of(file->decided) > DECIDED_MAX_BYTES)
        json_array_remove(file->decided, 0);
}

void task_file_recall(struct task_file *file, const char *request, const char *params,
                      GPtrArray *events, struct arena *arena)
{
    for (size_t i = json_array_size(file->decided); i-- > 0;) {
        const json_t *call = json_array_get(file->decided, i);
        const json_t *first = json_array_get(call, 0);
        if (g_strcmp0(json_text_at(first, "request"), request) != 0 ||
            g_strcmp0(json_text_at(first, "params"), params) != 0)
            continue;
        for (size_t j = 0; j < json_array_size(call); j++)
            g_ptr_array_add(events, event_from_json(json_array_get(call, j), arena));
        json_array_remove(file->decided, i);
        return;
    }
}

static json_t *own_template(const struct live_task *task)
{
    const struct template *template = task->state.ceiling.template;
    json_t *list = template ? registry_to_json(task->registry, template, NULL) : json_array();
    /* The baselines come first, and are cached for all tasks. */
    while (json_array_size(list) > 1)
        json_array_remove(list, 0);
    return list;
}

bool task_file_save(struct task_file *file, const struct live_task *task, GError **error)
{
    if (!file->content && !file->is_ahead && !file->is_refused && !task->state.start)
        return true;
    const char *first_actor = json_text_at(file->content, "actor");
    json_t *state = live_task_to_json(task);
    g_autoptr(json_t) content =
        json_pack("{so so so* ss* sb sb sb so}", "task", state, "template", own_template(task),
                  "actor", json_string(first_actor ? first_actor : file->actor), "params_key",
                  file->params_key, "lost", file->is_lost, "refused", file->is_refused, "ahead",
                  file->is_ahead, "decided", json_copy(file->decided));
    if (json_equal(content, file->content))
        return true;
    const bool is_durable =
        file->is_refused || !json_equal(state, json_object_get(file->content, "task"));
    g_autofree char *folder = state_folder_of_tasks(file->folder);
    if (!state_file_write(folder, file->name, content, is_durable, error)) {
        task_file_clear(file);
        return false;
    }
    json_decref(file->content);
    file->content = g_steal_pointer(&content);
    return true;
}

int64_t task_files_last_use(const char *state_folder, const char *actor)
{
    g_autofree char *folder = state_folder_of_tasks(state_folder);
    int64_t last = 0;
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (!g_str_has_prefix(name, NAME_PREFIX) || stat(path, &status) != 0 ||
            status.st_mtime <= last)
            continue;
        g_autoptr(json_t) content = state_file_read(folder, name);
        if (g_strcmp0(json_text_at(content, "actor"), actor) == 0)
            last = status.st_mtime;
    }
    return last * G_TIME_SPAN_SECOND;
}
