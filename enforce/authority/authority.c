#include "enforce/authority/authority.h"

#include "enforce/authority/task_cache.h"
#include "store/db/folder.h"
#include "store/secret_patterns.h"

/* The second applies after a wait in vain, so that the jobs behind it fail quickly. */
static const GTimeSpan lock_wait = 2 * G_TIME_SPAN_SECOND;
static const GTimeSpan short_lock_wait = 5 * G_TIME_SPAN_MILLISECOND;

struct authority {
    struct store *store;
    struct digest_key key;
    struct task_cache *cache;
    char *lock_path, *aliases_path;
    struct aliases *aliases;  /* NULL if they cannot be read */
    struct stat aliases_file; /* as it was when it was read; zeroed if it was missing */
    bool has_read_aliases;
    bool is_locked_out;
    struct file_lock *lock; /* from authority_begin() to authority_commit() */
};

struct authority *authority_new(struct store *store, const struct digest_key *key)
{
    const struct authority authority = {
        .store = store,
        .key = *key,
        .cache = task_cache_new(store),
        .lock_path = g_build_filename(store_folder(store), HARNESS_LOCK_FILE, NULL),
        .aliases_path = g_build_filename(store_folder(store), ALIASES_FILE, NULL),
    };
    return g_memdup2(&authority, sizeof authority);
}

void authority_free(struct authority *authority)
{
    task_cache_free(authority->cache);
    aliases_free(authority->aliases);
    g_free(authority->lock_path);
    g_free(authority->aliases_path);
    g_free(authority);
}

static void follow_aliases(struct authority *authority)
{
    struct stat file = { 0 };
    (void)stat(authority->aliases_path, &file);
    if (authority->has_read_aliases && file_is_unchanged(&file, &authority->aliases_file))
        return;
    const char *folder = store_folder(authority->store);
    g_autoptr(Redactor) redactor = redactor_for_folder(folder, NULL, &authority->key, NULL);
    g_autoptr(Aliases) old = authority->aliases;
    authority->aliases = redactor ? aliases_load(folder, NULL, redactor, NULL) : NULL;
    authority->aliases_file = file;
    authority->has_read_aliases = true;
    task_cache_reset(authority->cache, authority->aliases);
}

bool authority_begin(struct authority *authority, GError **error)
{
    g_autoptr(FileLock) lock = file_lock_take_within(
        authority->lock_path, authority->is_locked_out ? short_lock_wait : lock_wait, error);
    authority->is_locked_out = !lock;
    if (!lock)
        return false;
    follow_aliases(authority);
    if (!task_cache_refresh(authority->cache, error))
        return false;
    authority->lock = g_steal_pointer(&lock);
    return true;
}

bool authority_commit(struct authority *authority, size_t *stored, GError **error)
{
    g_autoptr(FileLock) lock = g_steal_pointer(&authority->lock);
    return task_cache_commit(authority->cache, stored, error);
}

const struct live_task *authority_task(struct authority *authority, const char *id,
                                       const char *tenant, GError **error)
{
    return task_cache_task(authority->cache, id, tenant, error);
}

static bool acts_on_task(struct holder holder, const struct live_task *task)
{
    struct event issued;
    event_init(&issued);
    event_set_number(&issued, FIELD_KIND, KIND_CREDENTIAL);
    event_set_text(&issued, FIELD_TENANT, holder.tenant);
    event_set_text(&issued, FIELD_PRINCIPAL, holder.principal);
    return event_acts_on_task(&issued, task->state.starts);
}

bool authority_find_holder(struct authority *authority, const char *credential, const char *tenant,
                           struct credential_holder *holder, GError **error)
{
    const struct lease_index *leases = task_cache_leases(authority->cache, credential, error);
    if (!leases)
        return false;
    const struct holder found = lease_index_holder(leases, tenant, g_get_real_time());
    const struct live_task *task =
        found.task ? authority_task(authority, found.task, tenant ? tenant : found.tenant, error)
                   : NULL;
    if (found.task && !task)
        return false;
    *holder = task && acts_on_task(found, task)
                  ? (struct credential_holder){ task, found.has_expired }
                  : (struct credential_holder){ 0 };
    return true;
}

void authority_record(struct authority *authority, const struct event *const *events, size_t count)
{
    task_cache_record(authority->cache, events, count);
}
