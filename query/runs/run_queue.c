/* A fixed pool of buffers is reused, so the reader cannot get far ahead. */
#include "query/runs/run_queue.h"

#include "base/thread.h"

#include <stdatomic.h>

enum {
    BUFFERS = 16,
    BUFFER_BYTES = 256 << 10,
};

struct buffer {
    GString *groups; /* a blob for each */
    bool is_last;
};

struct run_queue {
    struct run_assembly *assembly;
    struct buffer buffers[BUFFERS];
    struct buffer *filling;
    GAsyncQueue *full, *empty;
    GThread *thread; /* NULL until a buffer is full, and while none can be started */
    _Atomic enum visit status;
    GError *error;
};

struct run_queue *run_queue_new(struct run_assembly *assembly)
{
    struct run_queue *queue = g_new0(struct run_queue, 1);
    queue->assembly = assembly;
    queue->full = g_async_queue_new();
    queue->empty = g_async_queue_new();
    for (size_t i = 0; i < BUFFERS; i++) {
        queue->buffers[i].groups = g_string_new(NULL);
        g_async_queue_push(queue->empty, &queue->buffers[i]);
    }
    queue->filling = g_async_queue_pop(queue->empty);
    return queue;
}

static void visit_buffer(struct run_queue *queue, const struct buffer *buffer)
{
    enum visit next = queue->status;
    for (struct cursor in = cursor_over(bytes_of(buffer->groups));
         in.left > 0 && next == VISIT_NEXT;)
        next = run_assembly_visit(queue->assembly, cursor_blob(&in), &queue->error);
    queue->status = next;
}

static gpointer visit_buffers(gpointer data)
{
    struct run_queue *queue = data;
    for (bool was_last = false; !was_last;) {
        struct buffer *buffer = g_async_queue_pop(queue->full);
        visit_buffer(queue, buffer);
        was_last = buffer->is_last;
        g_async_queue_push(queue->empty, buffer);
    }
    return NULL;
}

static void change_buffer(struct run_queue *queue)
{
    if (!queue->thread)
        queue->thread = thread_try_new("runs", visit_buffers, queue, NULL);
    if (queue->thread) {
        g_async_queue_push(queue->full, queue->filling);
        queue->filling = g_async_queue_pop(queue->empty);
    } else {
        visit_buffer(queue, queue->filling);
    }
    g_string_truncate(queue->filling->groups, 0);
}

static void await_visits(struct run_queue *queue)
{
    change_buffer(queue);
    struct buffer *returned[BUFFERS - 1];
    for (size_t i = 0; i < G_N_ELEMENTS(returned); i++)
        returned[i] = g_async_queue_pop(queue->empty);
    for (size_t i = 0; i < G_N_ELEMENTS(returned); i++)
        g_async_queue_push(queue->empty, returned[i]);
}

/* A group larger than a buffer is visited in place, so that the buffers do not all grow that
 * large. */
bool run_queue_add(struct run_queue *queue, struct bytes rows)
{
    if (rows.size > BUFFER_BYTES) {
        await_visits(queue);
        if (queue->status == VISIT_NEXT)
            queue->status = run_assembly_visit(queue->assembly, rows, &queue->error);
    } else {
        put_blob(queue->filling->groups, rows.at, rows.size);
        if (queue->filling->groups->len >= BUFFER_BYTES)
            change_buffer(queue);
    }
    return queue->status == VISIT_NEXT;
}

bool run_queue_finish(struct run_queue *queue, GError **error)
{
    queue->filling->is_last = true;
    if (queue->thread) {
        g_async_queue_push(queue->full, queue->filling);
        g_thread_join(queue->thread);
    } else {
        visit_buffer(queue, queue->filling);
    }
    const bool failed = queue->status == VISIT_FAIL;
    if (failed)
        g_propagate_error(error, queue->error);
    for (size_t i = 0; i < BUFFERS; i++)
        g_string_free(queue->buffers[i].groups, true);
    g_async_queue_unref(queue->full);
    g_async_queue_unref(queue->empty);
    g_free(queue);
    return !failed;
}
