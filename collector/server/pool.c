#include "collector/server/pool.h"

#include "base/hash_table.h"
#include "base/thread.h"

#include <stdbool.h>

struct owner {
    char *name;
    GQueue jobs;
    unsigned running;
    GList link; /* in the pool's `waiting`, while it has jobs */
};

struct pool {
    GFunc work;
    void *context;
    const char *name;
    unsigned shared, spare;
    GMutex lock; /* guards the members below */
    GCond changed;
    GHashTable *owners; /* by name, while they have a job that waits or runs */
    GQueue waiting;     /* the owner who has waited longest first */
    GPtrArray *threads;
    unsigned running;
    bool stopping;
};

/* NULL if no job may start now. */
static struct owner *next_owner(const struct pool *pool)
{
    struct owner *next = NULL;
    for (const GList *link = pool->waiting.head; link; link = link->next) {
        struct owner *owner = link->data;
        if (owner->running == 0)
            return owner;
        if (!next || owner->running < next->running)
            next = owner;
    }
    return pool->running < pool->shared ? next : NULL;
}

static void *take_jobs(void *context);

/* If no new thread can start, the job waits for one that exists. */
static void wake_thread(struct pool *pool)
{
    if (!next_owner(pool))
        return;
    const unsigned count = pool->threads->len;
    GThread *added = pool->running == count && count < pool->shared + pool->spare && !pool->stopping
                         ? thread_try_new(pool->name, take_jobs, pool, NULL)
                         : NULL;
    if (added)
        g_ptr_array_add(pool->threads, added);
    g_cond_signal(&pool->changed);
}

static void run_job(struct pool *pool, struct owner *owner)
{
    void *job = g_queue_pop_head(&owner->jobs);
    g_queue_unlink(&pool->waiting, &owner->link);
    if (owner->jobs.length > 0)
        g_queue_push_tail_link(&pool->waiting, &owner->link);
    owner->running++;
    pool->running++;
    wake_thread(pool);

    g_mutex_unlock(&pool->lock);
    pool->work(job, pool->context);
    g_mutex_lock(&pool->lock);

    pool->running--;
    if (--owner->running == 0 && owner->jobs.length == 0)
        g_hash_table_remove(pool->owners, owner->name);
}

static void *take_jobs(void *context)
{
    struct pool *pool = context;
    g_mutex_lock(&pool->lock);
    for (struct owner *owner; (owner = next_owner(pool)) || !pool->stopping;) {
        if (owner)
            run_job(pool, owner);
        else
            g_cond_wait(&pool->changed, &pool->lock);
    }
    g_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_new_with_spare(const char *name, unsigned threads, unsigned spare, GFunc work,
                                 void *context)
{
    struct pool *pool = g_new(struct pool, 1);
    *pool = (struct pool){
        .work = work,
        .context = context,
        .name = name,
        .shared = threads,
        .spare = spare,
        .threads = g_ptr_array_new(),
        .owners = string_map_new(g_free, g_free),
    };
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->changed);
    g_ptr_array_add(pool->threads, thread_new(name, take_jobs, pool));
    return pool;
}

struct pool *pool_new(const char *name, unsigned threads, GFunc work, void *context)
{
    return pool_new_with_spare(name, threads, 0, work, context);
}

void pool_free(struct pool *pool)
{
    g_mutex_lock(&pool->lock);
    pool->stopping = true;
    g_cond_broadcast(&pool->changed);
    g_mutex_unlock(&pool->lock);
    for (guint i = 0; i < pool->threads->len; i++)
        g_thread_join(pool->threads->pdata[i]);
    g_ptr_array_unref(pool->threads);
    g_hash_table_unref(pool->owners);
    g_cond_clear(&pool->changed);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

void pool_push_for(struct pool *pool, const char *name, void *job)
{
    g_mutex_lock(&pool->lock);
    struct owner *owner = g_hash_table_lookup(pool->owners, name);
    if (!owner) {
        owner = g_new(struct owner, 1);
        *owner = (struct owner){ .name = g_strdup(name), .link.data = owner };
        g_hash_table_insert(pool->owners, owner->name, owner);
    }
    if (owner->jobs.length == 0)
        g_queue_push_tail_link(&pool->waiting, &owner->link);
    g_queue_push_tail(&owner->jobs, job);
    wake_thread(pool);
    g_mutex_unlock(&pool->lock);
}

void pool_push(struct pool *pool, void *job)
{
    pool_push_for(pool, "", job);
}

unsigned pool_backlog(struct pool *pool, const char *name)
{
    g_mutex_lock(&pool->lock);
    const struct owner *owner = g_hash_table_lookup(pool->owners, name);
    const unsigned backlog = owner ? owner->jobs.length : 0;
    g_mutex_unlock(&pool->lock);
    return backlog;
}
