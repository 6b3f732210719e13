/* GLib locks with futexes, in code that ThreadSanitizer has not compiled. In that build the linker
 * sends our calls through here, which state the order that each one guarantees and no more.
 * GRWLock and GThread need nothing, since they rest on pthreads. */
#include <glib.h>
#include <poll.h>

void __tsan_acquire(void *address);
void __tsan_release(void *address);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

/* ThreadSanitizer makes a thread's signal state at its first blocking call, and loses a signal that
 * comes meanwhile. For `serve` that call follows "listening on", just when a test may stop it. */
__attribute__((constructor)) static void block_once(void)
{
    poll(NULL, 0, 0);
}

/* faults.mk reads the names from the lines that start with this. */
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_acquire(mutex);
}

/* Of a queue's insides the sanitizer sees only the malloc of each link, and not the lock around it.
 */
WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
    __tsan_release(queue);
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    __real_g_async_queue_push(queue, item);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue)
{
    void *item = __real_g_async_queue_pop(queue);
    __tsan_acquire(queue);
    return item;
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue)
{
    void *item = __real_g_async_queue_try_pop(queue);
    __tsan_acquire(queue);
    return item;
}

static _Thread_local GDestroyNotify clear_box;

static void clear_after_other_owners(void *box)
{
    __tsan_acquire(box);
    clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
    clear_box = clear;
    __tsan_release(box);
    __real_g_atomic_rc_box_release_full(box, clear_after_other_owners);
}
