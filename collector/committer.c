#include "collector/committer.h"

/* Memory is twice this: what waits, and what is being written. */
enum {
    QUEUE_BATCHES = 256,
    QUEUE_BYTES = 8 << 20,
};

struct queue {
    struct batch *batches[QUEUE_BATCHES];
    struct {
        commit_callback *done;
        void *context;
    } replies[QUEUE_BATCHES];
    size_t count;
    size_t bytes;
};

struct committer {
    struct store *store;
    GThread *thread;
    GMutex lock; /* of what follows */
    GCond changed;
    struct queue waiting;
    bool stopping;
};

/* False once the committer is stopping and nothing is left. */
static bool take_waiting(struct committer *committer, struct queue *taken)
{
    g_mutex_lock(&committer->lock);
    while (committer->waiting.count == 0 && !committer->stopping)
        g_cond_wait(&committer->changed, &committer->lock);
    *taken = committer->waiting;
    committer->waiting.count = 0;
    committer->waiting.bytes = 0;
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
    return taken->count > 0;
}

static void *write_batches(void *context)
{
    struct committer *committer = context;
    for (struct queue taken; take_waiting(committer, &taken);) {
        g_autoptr(GError) error = NULL;
        const bool stored = store_append(committer->store, taken.batches, taken.count, &error);
        for (size_t i = 0; i < taken.count; i++) {
            taken.replies[i].done(taken.batches[i], stored ? NULL : error,
                                  taken.replies[i].context);
            batch_free(taken.batches[i]);
        }
    }
    return NULL;
}

struct committer *committer_new(struct store *store)
{
    struct committer *committer = g_new0(struct committer, 1);
    committer->store = store;
    g_mutex_init(&committer->lock);
    g_cond_init(&committer->changed);
    committer->thread = g_thread_new("committer", write_batches, committer);
    return committer;
}

void committer_free(struct committer *committer)
{
    if (!committer)
        return;
    g_mutex_lock(&committer->lock);
    committer->stopping = true;
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
    g_thread_join(committer->thread);
    g_cond_clear(&committer->changed);
    g_mutex_clear(&committer->lock);
    g_free(committer);
}

void committer_submit(struct committer *committer, struct batch *batch, commit_callback *done,
                      void *context)
{
    struct queue *queue = &committer->waiting;
    g_mutex_lock(&committer->lock);
    while (queue->count == QUEUE_BATCHES || queue->bytes >= QUEUE_BYTES)
        g_cond_wait(&committer->changed, &committer->lock);
    queue->batches[queue->count] = batch;
    queue->replies[queue->count].done = done;
    queue->replies[queue->count].context = context;
    queue->count++;
    queue->bytes += batch_bytes(batch);
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
}
