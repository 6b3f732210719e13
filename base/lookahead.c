/*     0 ...... released ...... claimed ...... jobs
 *              '--- at most `slots` ---'      job j has slot j % slots */
#include "base/lookahead.h"

#include "base/thread.h"

#include <stdbool.h>

enum {
    SLOTS_PER_THREAD = 2,
    THREADS_MAX = LOOKAHEAD_SLOTS_MAX / SLOTS_PER_THREAD,
};

struct lookahead {
    lookahead_work *work;
    void *context;
    size_t slots;
    GThread *workers[THREADS_MAX - 1];
    size_t worker_count;
    size_t handed_out;

    GMutex lock; /* for all below */
    GCond changed;
    size_t released, claimed, jobs;
    bool done[LOOKAHEAD_SLOTS_MAX];
};

static size_t threads_for(size_t jobs)
{
    return jobs <= 1 ? 1 : MIN(MIN(jobs, THREADS_MAX), g_get_num_processors());
}

size_t lookahead_slots(size_t jobs)
{
    const size_t threads = threads_for(jobs);
    return threads == 1 ? 1 : MIN(jobs, threads * SLOTS_PER_THREAD);
}

/* Called with the lock held, and releases it while working or waiting. */
static void work_or_wait(struct lookahead *lookahead)
{
    if (lookahead->claimed == MIN(lookahead->jobs, lookahead->released + lookahead->slots)) {
        g_cond_wait(&lookahead->changed, &lookahead->lock);
        return;
    }
    const size_t job = lookahead->claimed++;
    const size_t slot = job % lookahead->slots;
    g_mutex_unlock(&lookahead->lock);
    lookahead->work(job, slot, lookahead->context);
    g_mutex_lock(&lookahead->lock);
    lookahead->done[slot] = true;
    g_cond_broadcast(&lookahead->changed);
}

static gpointer worker_main(gpointer data)
{
    struct lookahead *lookahead = data;
    g_mutex_lock(&lookahead->lock);
    while (lookahead->claimed < lookahead->jobs)
        work_or_wait(lookahead);
    g_mutex_unlock(&lookahead->lock);
    return NULL;
}

struct lookahead *lookahead_new(size_t jobs, lookahead_work *work, void *context)
{
    struct lookahead *lookahead = g_new(struct lookahead, 1);
    *lookahead = (struct lookahead){
        .work = work, .context = context, .slots = lookahead_slots(jobs), .jobs = jobs
    };
    g_mutex_init(&lookahead->lock);
    g_cond_init(&lookahead->changed);
    for (size_t wanted = threads_for(jobs) - 1; wanted > 0; wanted--) {
        GThread *worker = thread_try_new("lookahead", worker_main, lookahead, NULL);
        if (worker)
            lookahead->workers[lookahead->worker_count++] = worker;
    }
    return lookahead;
}

size_t lookahead_next(struct lookahead *lookahead)
{
    const size_t job = lookahead->handed_out++;
    const size_t slot = job % lookahead->slots;
    g_mutex_lock(&lookahead->lock);
    g_assert(job < lookahead->jobs);
    lookahead->released = job;
    g_cond_broadcast(&lookahead->changed);
    while (!lookahead->done[slot])
        work_or_wait(lookahead);
    lookahead->done[slot] = false;
    g_mutex_unlock(&lookahead->lock);
    return slot;
}

void lookahead_free(struct lookahead *lookahead)
{
    g_mutex_lock(&lookahead->lock);
    lookahead->jobs = lookahead->claimed;
    g_cond_broadcast(&lookahead->changed);
    g_mutex_unlock(&lookahead->lock);
    for (size_t i = 0; i < lookahead->worker_count; i++)
        g_thread_join(lookahead->workers[i]);
    g_cond_clear(&lookahead->changed);
    g_mutex_clear(&lookahead->lock);
    g_free(lookahead);
}
