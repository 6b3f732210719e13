#include "base/thread.h"

#include "base/unzeroed.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    NICENESS = 10,
    SIGNAL_STACK_BYTES = 64 << 10,
};

struct start {
    GThreadFunc run;
    void *context;
};

static void *run_with_signal_stack(void *allocated)
{
    const struct start start = *(struct start *)allocated;
    g_free(allocated);
    char stack[SIGNAL_STACK_BYTES] UNZEROED;
    stack_t before;
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, &before);
    void *result = start.run(start.context);
    sigaltstack(&before, NULL);
    return result;
}

GThread *thread_try_new(const char *name, GThreadFunc run, void *context, GError **error)
{
    struct start *start = g_new(struct start, 1);
    *start = (struct start){ run, context };
    GThread *thread = g_thread_try_new(name, run_with_signal_stack, start, error);
    if (!thread)
        g_free(start);
    return thread;
}

GThread *thread_new(const char *name, GThreadFunc run, void *context)
{
    struct start *start = g_new(struct start, 1);
    *start = (struct start){ run, context };
    return g_thread_new(name, run_with_signal_stack, start);
}

/* On Linux a nice value belongs to one thread, although POSIX gives it to the process. */
void thread_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, NICENESS);
}
