#include "collector/committer.h"

#include "base/thread.h"

/* Peak memory is twice these limits: the waiting queue plus the one being written. A single
 * submission may exceed them. */
enum {
    QUEUE_BATCHES = 256,
    QUEUE_BYTES = 8 << 20,
};

struct completion {
    commit_callback *done;
    void *context;
};

struct queue {
    GPtrArray *batches;
    GArray *completions; /* one for each batch */
    size_t bytes;
};

struct committer {
    struct store *store;
    GThread *thread;
    GMutex lock; /* guards the members below */
    GCond changed;
    struct queue waiting;
    bool stopping;
};

static struct queue queue_new(void)
{
    return (struct queue){
        .batches = g_ptr_array_new(),
        .completions = g_array_new(FALSE, FALSE, sizeof(struct completion)),
    };
}

static void queue_clear(struct queue *queue)
{
    g_ptr_array_unref(queue->batches);
    g_array_unref(queue->completions);
}

/* Empty once the committer is stopping and nothing is left. */
static struct queue take_waiting(struct committer *committer)
{
    g_mutex_lock(&committer->lock);
    while (committer->waiting.batches->len == 0 && !committer->stopping)
        g_cond_wait(&committer->changed, &committer->lock);
    const struct queue taken = committer->waiting;
    committer->waiting = queue_new();
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
    return taken;
}

static void commit(struct store *store, const struct queue *queue)
{
    struct batch **batches = (struct batch **)queue->batches->pdata;
    g_autoptr(GError) error = NULL;
    const bool stored = store_append(store, batches, queue->batches->len, &error);
    for (guint i = 0; i < queue->batches->len; i++) {
        const struct completion *completion =
            &g_array_index(queue->completions, struct completion, i);
        completion->done(batches[i], stored ? NULL : error, completion->context);
        batch_free(batches[i]);
    }
}

static void *write_batches(void *context)
{
    struct committer *committer = context;
    for (bool more = true; more;) {
        struct queue taken = take_waiting(committer);
        more = taken.batches->len > 0;
        if (more)
            commit(committer->store, &taken);
        queue_clear(&taken);
    }
    return NULL;
}

struct committer *committer_new(struct store *store)
{
    struct committer *committer = g_new0(struct committer, 1);
    committer->store = store;
    committer->waiting = queue_new();
    g_mutex_init(&committer->lock);
    g_cond_init(&committer->changed);
    committer->thread = thread_new("committer", write_batches, committer);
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
    queue_clear(&committer->waiting);
    g_cond_clear(&committer->changed);
    g_mutex_clear(&committer->lock);
    g_free(committer);
}

void committer_submit_all(struct committer *committer, struct batch *const *batches, size_t count,
                          commit_callback *done, void *context)
{
    const struct completion completion = { done, context };
    struct queue *queue = &committer->waiting;
    g_mutex_lock(&committer->lock);
    while (queue->batches->len >= QUEUE_BATCHES || queue->bytes >= QUEUE_BYTES)
        g_cond_wait(&committer->changed, &committer->lock);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(queue->batches, batches[i]);
        g_array_append_val(queue->completions, completion);
        queue->bytes += batch_bytes(batches[i]);
    }
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
}

void committer_submit(struct committer *committer, struct batch *batch, commit_callback *done,
                      void *context)
{
    committer_submit_all(committer, &batch, 1, done, context);
}
