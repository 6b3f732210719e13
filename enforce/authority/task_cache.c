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
    char *id, *tenant;
    GList use; /* its place in `by_use` */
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
    GHashTable *tasks;            /* by id, a GPtrArray with one for each tenant that asked */
    GQueue by_use;                /* the latest first */
    GHashTable *spenders;         /* by credential, likewise those with budgets */
    GHashTable *credentials;      /* by name */
    struct batch *pending;        /* the tasks have these events, and the log has yet to */
    uint64_t first_own, end_own;  /* where the last of those were stored */
};

/* The credential that a kept event issues, or NULL. */
static const char *credential_of(const struct cached_task *cached, guint position)
{
    const struct event *event = cached->task.events.records->pdata[position];
    return event_kind(event) == KIND_CREDENTIAL ? event_text(event, FIELD_CREDENTIAL) : NULL;
}

static void list_under(GHashTable *lists, const char *name, struct cached_task *cached)
{
    GPtrArray *tasks = g_hash_table_lookup(lists, name);
    if (!tasks)
        g_hash_table_insert(lists, g_strdup(name), tasks = g_ptr_array_new());
    if (!g_ptr_array_find(tasks, cached, NULL))
        g_ptr_array_add(tasks, cached);
}

static void unlist(GHashTable *lists, const char *name, struct cached_task *cached)
{
    GPtrArray *tasks = g_hash_table_lookup(lists, name);
    if (tasks && g_ptr_array_remove_fast(tasks, cached) && tasks->len == 0)
        g_hash_table_remove(lists, name);
}

static void forget_task(struct task_cache *cache, struct cached_task *cached)
{
    g_queue_unlink(&cache->by_use, &cached->use);
    unlist(cache->tasks, cached->id, cached);
    for (guint i = 0; i < cached->task.events.records->len; i++)
        if (credential_of(cached, i))
            unlist(cache->spenders, credential_of(cached, i), cached);
    live_task_clear(&cached->task);
    g_free(cached->id);
    g_free(cached->tenant);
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
        .pending = batch_new(),
        .tasks = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref),
        .spenders = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref),
        .credentials = string_map_new(g_free, cached_credential_free),
    };
    return g_memdup2(&cache, sizeof cache);
}

static void close_catalog(struct task_cache *cache)
{
    g_clear_pointer(&cache->source, record_source_free);
}

static void forget_tasks(struct task_cache *cache)
{
    while (cache->by_use.head)
        forget_task(cache, cache->by_use.head->data);
    g_clear_pointer(&cache->registry, registry_free);
}

void task_cache_reset(struct task_cache *cache, const struct aliases *aliases)
{
    forget_tasks(cache);
    g_hash_table_remove_all(cache->credentials);
    close_catalog(cache);
    g_clear_pointer(&cache->snapshot, snapshot_free);
    cache->aliases = aliases;
}

void task_cache_free(struct task_cache *cache)
{
    task_cache_reset(cache, NULL);
    batch_free(cache->pending);
    g_hash_table_unref(cache->tasks);
    g_hash_table_unref(cache->spenders);
    g_hash_table_unref(cache->credentials);
    g_free(cache);
}

static void take_action(const struct task_cache *cache, const struct event *action)
{
    if (event_index(action) >= cache->first_own && event_index(action) < cache->end_own)
        return;
    const char *id = event_text(action, FIELD_TASK);
    const char *name = id ? id : event_text(action, FIELD_CREDENTIAL);
    const GPtrArray *tasks =
        name ? g_hash_table_lookup(id ? cache->tasks : cache->spenders, name) : NULL;
    for (guint i = 0; tasks && i < tasks->len; i++) {
        struct cached_task *cached = tasks->pdata[i];
        if (live_task_take_action(&cached->task, action))
            live_task_fold(&cached->task);
    }
}

static void forget_id(struct task_cache *cache, const char *id)
{
    for (const GPtrArray *tasks; (tasks = g_hash_table_lookup(cache->tasks, id)) != NULL;)
        forget_task(cache, tasks->pdata[0]);
}

static enum visit take_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct task_cache *cache = context;
    const char *id = event_text(record, FIELD_TASK);
    if (event_kind(record) == KIND_ACTION)
        take_action(cache, record);
    else if (id && record_changes_task(record))
        forget_id(cache, id);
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
    close_catalog(cache);
    if (cache->snapshot && !read_new_records(cache))
        task_cache_reset(cache, cache->aliases);
    cache->first_own = cache->end_own = 0;
    while (cache->by_use.length > TASKS_MAX)
        forget_task(cache, cache->by_use.tail->data);
    if (g_hash_table_size(cache->credentials) > CREDENTIALS_MAX)
        g_hash_table_remove_all(cache->credentials);
    if (!cache->snapshot)
        cache->snapshot = snapshot_new(cache->store, error);
    return cache->snapshot != NULL;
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

static void add_pending(const struct task_cache *cache, struct live_task *task, size_t first)
{
    for (size_t i = first; i < batch_count(cache->pending); i++) {
        struct event event;
        batch_get(cache->pending, i, &event);
        if (g_strcmp0(event_text(&event, FIELD_TASK), task->id) == 0)
            live_task_add(task, &event);
    }
}

static struct cached_task *read_task(struct task_cache *cache, const char *id, const char *tenant,
                                     GError **error)
{
    if (!cache->registry && !(cache->registry = registry_load(source_of(cache), error)))
        return NULL;
    struct cached_task *cached = g_new(struct cached_task, 1);
    *cached =
        (struct cached_task){ .id = g_strdup(id), .tenant = g_strdup(tenant), .use.data = cached };
    struct live_task *task = &cached->task;
    *task = (struct live_task){ cached->id, cached->tenant, cache->aliases,
                                .open_calls = open_calls_new() };
    g_queue_push_head_link(&cache->by_use, &cached->use);
    list_under(cache->tasks, id, cached);
    live_task_set_registry(task, cache->registry);
    if (!live_task_read(task, cache->snapshot, source_of(cache), error)) {
        forget_task(cache, cached);
        return NULL;
    }
    add_pending(cache, task, 0);
    for (guint i = 0; i < task->events.records->len; i++)
        if (credential_of(cached, i) && template_has_budgets(task->state.ceiling.template))
            list_under(cache->spenders, credential_of(cached, i), cached);
    return cached;
}

static struct cached_task *find_task(const struct task_cache *cache, const char *id,
                                     const char *tenant)
{
    const GPtrArray *tasks = g_hash_table_lookup(cache->tasks, id);
    for (guint i = 0; tasks && i < tasks->len; i++)
        if (g_strcmp0(((const struct cached_task *)tasks->pdata[i])->tenant, tenant) == 0)
            return tasks->pdata[i];
    return NULL;
}

const struct live_task *task_cache_task(struct task_cache *cache, const char *id,
                                        const char *tenant, GError **error)
{
    struct cached_task *cached = find_task(cache, id, tenant);
    if (!cached && !(cached = read_task(cache, id, tenant, error)))
        return NULL;
    g_queue_unlink(&cache->by_use, &cached->use);
    g_queue_push_head_link(&cache->by_use, &cached->use);
    return &cached->task;
}

/* The events may borrow from a task's state, so the tasks take them from the batch. */
void task_cache_record(struct task_cache *cache, const struct event *const *events, size_t count)
{
    const size_t first = batch_count(cache->pending);
    for (size_t i = 0; i < count; i++)
        batch_add(cache->pending, events[i]);
    const char *id = count > 0 ? event_text(events[0], FIELD_TASK) : NULL;
    const GPtrArray *tasks = id ? g_hash_table_lookup(cache->tasks, id) : NULL;
    for (guint i = 0; tasks && i < tasks->len; i++)
        add_pending(cache, &((struct cached_task *)tasks->pdata[i])->task, first);
}

bool task_cache_commit(struct task_cache *cache, size_t *stored, GError **error)
{
    struct batch *batch = cache->pending;
    const size_t count = batch_count(batch);
    close_catalog(cache);
    const bool is_stored = count == 0 || store_append(cache->store, &batch, 1, error);
    *stored = is_stored && count > 0 ? count - batch_duplicates(batch) : 0;
    if (*stored != count) { /* the tasks have taken events that the log has not */
        task_cache_reset(cache, cache->aliases);
    } else if (count > 0) {
        cache->first_own = batch_index(batch, 0);
        cache->end_own = cache->first_own + count;
    }
    batch_reset(batch);
    return is_stored;
}

struct lease_search {
    GArray *leases;
    struct arena *memory;
    const struct aliases *aliases;
};

/* The broker's clock may be a little ahead. */
static enum visit read_lease(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct lease_search *search = context;
    g_autoptr(GString) folded = g_string_new(NULL);
    const char *principal = event_text(record, FIELD_PRINCIPAL);
    if (principal)
        principal = aliases_main(search->aliases, spelling_of_principal(principal, folded));
    const struct lease lease = {
        .start = event_time(record) - DEFAULT_SKEW,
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
