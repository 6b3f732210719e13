#include "collector/server/pool.h"

struct pool {
    GAsyncQueue *jobs; /* the pool itself, as a job, ends a thread */
    GFunc work;
    void *context;
    unsigned count;
    GThread *threads[];
};

static void *take_jobs(void *context)
{
    struct pool *pool = context;
    for (void *job; (job = g_async_queue_pop(pool->jobs)) != pool;)
        pool->work(job, pool->context);
    return NULL;
}

struct pool *pool_new(const char *name, unsigned threads, GFunc work, void *context)
{
    struct pool *pool = g_malloc(sizeof *pool + threads * sizeof(GThread *));
    pool->jobs = g_async_queue_new();
    pool->work = work;
    pool->context = context;
    pool->count = threads;
    for (unsigned i = 0; i < threads; i++)
        pool->threads[i] = g_thread_new(name, take_jobs, pool);
    return pool;
}

void pool_free(struct pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++)
        g_async_queue_push(pool->jobs, pool);
    for (unsigned i = 0; i < pool->count; i++)
        g_thread_join(pool->threads[i]);
    g_async_queue_unref(pool->jobs);
    g_free(pool);
}

void pool_push(struct pool *pool, void *job)
{
    g_async_queue_push(pool->jobs, job);
}

int pool_backlog(struct pool *pool)
{
    return g_async_queue_length(pool->jobs);
}
