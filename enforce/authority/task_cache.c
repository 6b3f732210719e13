#include "enforce/authority/task_cache.h"

#include "base/hash_table.h"
#include "enforce/live_task_internal.h"
#include "event/spelling.h"
#include "query/registry.h"

enum {
    TASKS_MAX = 16384,
    CREDENTIALS_MAX = 16384,
    BACKLOG_MAX = 200000, /* of records since the last refresh */
};

struct cached_task {
    struct live_task task;
    char *id;
    GList use; /* its place in `by_use` */
    struct task_cache *cache;
};

struct cached_credential {
    const struct lease_index *leases;
    struct arena memory;
};

struct task_cache {
    struct store *store;
    const struct aliases *aliases;
    struct snapshot *snapshot;    /* NULL until the first refresh */
    struct record_source *source; /* of the snapshot, or NULL until it is needed */
    struct registry *registry;    /* or NULL, likewise */
    GHashTable *tasks;            /* by id */
    GQueue by_use;                /* the latest first */
    GHashTable *spenders;         /* by credential, a GPtrArray of the tasks with budgets */
    GHashTable *credentials;      /* by name */
    uint64_t first_own, end_own;
};

/* The credential that a kept event issues, or NULL. */
static const char *credential_of(const struct cached_task *cached, guint position)
{
    const struct event *event = cached->task.events.records->pdata[position];
    return event_kind(event) == KIND_CREDENTIAL ? event_text(event, FIELD_CREDENTIAL) : NULL;
}

static void add_spender(struct cached_task *cached)
{
    GHashTable *spenders = cached->cache->spenders;
    for (guint i = 0; i < cached->task.events.records->len; i++) {
        const char *credential = credential_of(cached, i);
        if (!credential)
            continue;
        GPtrArray *tasks = g_hash_table_lookup(spenders, credential);
        if (!tasks)
            g_hash_table_insert(spenders, g_strdup(credential), tasks = g_ptr_array_new());
        if (!g_ptr_array_find(tasks, cached, NULL))
            g_ptr_array_add(tasks, cached);
    }
}

static void remove_spender(struct cached_task *cached)
{
    GHashTable *spenders = cached->cache->spenders;
    for (guint i = 0; i < cached->task.events.records->len; i++) {
        const char *credential = credential_of(cached, i);
        GPtrArray *tasks = credential ? g_hash_table_lookup(spenders, credential) : NULL;
        if (tasks && g_ptr_array_remove_fast(tasks, cached) && tasks->len == 0)
            g_hash_table_remove(spenders, credential);
    }
}

static void cached_task_free(void *data)
{
    struct cached_task *cached = data;
    g_queue_unlink(&cached->cache->by_use, &cached->use);
    remove_spender(cached);
    live_task_clear(&cached->task);
    g_free(cached->id);
    g_free(cached);
}

static void cached_credential_free(void *data)
{
    struct cached_credential *cached = data;
    arena_clear(&cached->memory);
    g_free(cached);
}

struct task_cache *task_cache_new(struct store *store)
{
    const struct task_cache cache = {
        .store = store,
        .tasks = string_map_new(NULL, cached_task_free),
        .spenders = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref),
        .credentials = string_map_new(g_free, cached_credential_free),
    };
    return g_memdup2(&cache, sizeof cache);
}

void task_cache_release(struct task_cache *cache)
{
    g_clear_pointer(&cache->source, record_source_free);
}

static void forget_tasks(struct task_cache *cache)
{
    g_hash_table_remove_all(cache->tasks);
    g_clear_pointer(&cache->registry, registry_free);
}

void task_cache_reset(struct task_cache *cache, const struct aliases *aliases)
{
    forget_tasks(cache);
    g_hash_table_remove_all(cache->credentials);
    task_cache_release(cache);
    g_clear_pointer(&cache->snapshot, snapshot_free);
    cache->aliases = aliases;
}

void task_cache_free(struct task_cache *cache)
{
    task_cache_reset(cache, NULL);
    g_hash_table_unref(cache->tasks);
    g_hash_table_unref(cache->spenders);
    g_hash_table_unref(cache->credentials);
    g_free(cache);
}

static void give_action(struct cached_task *cached, const struct event *action)
{
    if (cached && live_task_take_action(&cached->task, action))
        live_task_fold(&cached->task);
}

static void take_action(const struct task_cache *cache, const struct event *action)
{
    if (event_index(action) >= cache->first_own && event_index(action) < cache->end_own)
        return;
    const char *id = event_text(action, FIELD_TASK);
    const char *credential = id ? NULL : event_text(action, FIELD_CREDENTIAL);
    const GPtrArray *tasks = credential ? g_hash_table_lookup(cache->spenders, credential) : NULL;
    for (guint i = 0; tasks && i < tasks->len; i++)
        give_action(tasks->pdata[i], action);
    if (id)
        give_action(g_hash_table_lookup(cache->tasks, id), action);
}

static enum visit take_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct task_cache *cache = context;
    const char *id = event_text(record, FIELD_TASK);
    if (event_kind(record) == KIND_ACTION)
        take_action(cache, record);
    else if (id && record_changes_task(record))
        g_hash_table_remove(cache->tasks, id);
    else if (!id && record_changes_any_task(record))
        forget_tasks(cache);
    if (event_kind(record) == KIND_CREDENTIAL && event_has(record, FIELD_CREDENTIAL))
        g_hash_table_remove(cache->credentials, event_text(record, FIELD_CREDENTIAL));
    return VISIT_NEXT;
}

/* False if the cache must start afresh, which also finds any fault again. */
static bool read_new_records(struct task_cache *cache)
{
    g_auto(Selection) unread;
    selection_init(&unread);
    unread.first = snapshot_size(cache->snapshot);
    unread.fields = LIVE_ACTION_FIELDS;
    unread.fields |= SPENDING_FIELDS;
    unread.fields |= OPEN_CALL_FIELDS;
    const uint64_t generation = snapshot_generation(cache->snapshot);
    if (!snapshot_advance(cache->snapshot, NULL) ||
        snapshot_generation(cache->snapshot) != generation)
        return false;
    /* After a long pause, the few tasks that are still asked about are quicker to read again. */
    const uint64_t count = snapshot_size(cache->snapshot) - unread.first;
    return count <= BACKLOG_MAX &&
           snapshot_scan(cache->snapshot, &unread, take_record, cache, NULL);
}

bool task_cache_refresh(struct task_cache *cache, GError **error)
{
    task_cache_release(cache);
    if (cache->snapshot && !read_new_records(cache))
        task_cache_reset(cache, cache->aliases);
    cache->first_own = cache->end_own = 0;
    while (cache->by_use.length > TASKS_MAX)
        g_hash_table_remove(cache->tasks, ((struct cached_task *)cache->by_use.tail->data)->id);
    if (g_hash_table_size(cache->credentials) > CREDENTIALS_MAX)
        g_hash_table_remove_all(cache->credentials);
    if (!cache->snapshot)
        cache->snapshot = snapshot_new(cache->store, error);
    return cache->snapshot != NULL;
}

void task_cache_skip_actions(struct task_cache *cache, uint64_t first, uint64_t end)
{
    cache->first_own = first;
    cache->end_own = end;
}

static struct record_source *source_of(struct task_cache *cache)
{
    if (!cache->source) {
        snapshot_let_catalog_lag(cache->snapshot);
        cache->source = record_source_from_snapshot(cache->snapshot);
        cache->source->aliases = cache->aliases;
    }
    return cache->source;
}

static struct cached_task *read_task(struct task_cache *cache, const char *id, GError **error)
{
    if (!cache->registry && !(cache->registry = registry_load(source_of(cache), error)))
        return NULL;
    struct cached_task *cached = g_new0(struct cached_task, 1);
    cached->id = g_strdup(id);
    cached->task = (struct live_task){ .id = cached->id, .aliases = cache->aliases };
    cached->task.open_calls = open_calls_new();
    cached->use.data = cached;
    cached->cache = cache;
    g_queue_push_head_link(&cache->by_use, &cached->use);
    live_task_set_registry(&cached->task, cache->registry);
    if (!live_task_read(&cached->task, cache->snapshot, source_of(cache), error)) {
        cached_task_free(cached);
        return NULL;
    }
    if (template_has_budgets(cached->task.state.ceiling.template))
        add_spender(cached);
    g_hash_table_insert(cache->tasks, cached->id, cached);
    return cached;
}

struct live_task *task_cache_task(struct task_cache *cache, const char *id, GError **error)
{
    struct cached_task *cached = g_hash_table_lookup(cache->tasks, id);
    if (!cached && !(cached = read_task(cache, id, error)))
        return NULL;
    g_queue_unlink(&cache->by_use, &cached->use);
    g_queue_push_head_link(&cache->by_use, &cached->use);
    return &cached->task;
}

struct lease_search {
    GArray *leases;
    struct arena *memory;
    const struct aliases *aliases;
};

/* What is in the log has been issued, however fast the broker's clock is. */
static enum visit read_lease(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct lease_search *search = context;
    g_autoptr(GString) folded = g_string_new(NULL);
    const char *principal = event_text(record, FIELD_PRINCIPAL);
    if (principal)
        principal = aliases_main(search->aliases, spelling_of_principal(principal, folded));
    const struct lease lease = {
        .start = MIN(event_time(record), g_get_real_time() - 1),
        .end = event_has(record, FIELD_EXPIRES) ? event_number(record, FIELD_EXPIRES) : INT64_MAX,
        .holder = { arena_strdup(search->memory, event_text(record, FIELD_TENANT)),
                    arena_strdup(search->memory, event_text(record, FIELD_TASK)),
                    arena_strdup(search->memory, principal) },
    };
    g_array_append_val(search->leases, lease);
    return VISIT_NEXT;
}

const struct lease_index *task_cache_leases(struct task_cache *cache, const char *credential,
                                            GError **error)
{
    struct cached_credential *cached = g_hash_table_lookup(cache->credentials, credential);
    if (cached)
        return cached->leases;
    cached = g_new0(struct cached_credential, 1);
    g_autoptr(GArray) leases = g_array_new(false, false, sizeof(struct lease));
    struct lease_search search = { leases, &cached->memory, cache->aliases };
    struct record_source *source = source_of(cache);
    if (!source->find(source, CATALOG_CREDENTIALS, credential, read_lease, &search, error)) {
        cached_credential_free(cached);
        return NULL;
    }
    cached->leases = lease_index_new((void *)leases->data, leases->len, &cached->memory);
    g_hash_table_insert(cache->credentials, g_strdup(credential), cached);
    return cached->leases;
}
