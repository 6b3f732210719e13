#include "collector/supervision/change_watch.h"

#include "collector/admin/admin_records.h"
#include "collector/admin/admin_state.h"

struct change_watch {
    struct store *store;
    GAsyncQueue *loaded; /* of struct settings, yet to be recorded */
    GMutex lock;
    char *stamp; /* of the files, when they were last found to be on record */
};

static void release_settings(void *settings)
{
    settings_unref(settings);
}

struct change_watch *change_watch_new(struct store *store)
{
    struct change_watch *watch = g_new0(struct change_watch, 1);
    watch->store = store;
    watch->loaded = g_async_queue_new_full(release_settings);
    g_mutex_init(&watch->lock);
    return watch;
}

void change_watch_free(struct change_watch *watch)
{
    if (!watch)
        return;
    g_async_queue_unref(watch->loaded);
    g_mutex_clear(&watch->lock);
    g_free(watch->stamp);
    g_free(watch);
}

void change_watch_loaded(struct change_watch *watch, struct settings *settings)
{
    g_async_queue_push(watch->loaded, settings_ref(settings));
}

static bool record_files(struct change_watch *watch, GError **error)
{
    g_autofree char *stamp = admin_files_stamp(store_folder(watch->store));
    if (g_strcmp0(stamp, watch->stamp) == 0)
        return true;
    g_clear_pointer(&watch->stamp, g_free);
    if (!admin_record_changes(watch->store, error))
        return false;
    watch->stamp = g_steal_pointer(&stamp);
    return true;
}

static bool record_loads(struct change_watch *watch, GError **error)
{
    for (struct settings *next = NULL; (next = g_async_queue_try_pop(watch->loaded)) != NULL;) {
        if (!admin_record_load(watch->store, next->config, error)) {
            g_async_queue_push_front(watch->loaded, next);
            return false;
        }
        settings_unref(next);
    }
    return true;
}

bool change_watch_record(struct change_watch *watch, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    /* A log that was moved aside, as for a restore, has not lost its tokens. */
    if (!store_exists(store_folder(watch->store)) || !store_check_current(watch->store, NULL))
        return true;
    const bool files_recorded = record_files(watch, error);
    return record_loads(watch, files_recorded ? error : NULL) && files_recorded;
}
