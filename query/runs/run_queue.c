/* A fixed number of crates go round, so the reader cannot run far ahead. */
#include "query/runs/run_queue.h"

#include <stdatomic.h>

enum {
    CRATES = 16,
    CRATE_BYTES = 256 << 10,
};

struct crate {
    GString *groups; /* a blob for each */
    bool is_last;
};

struct run_conveyor {
    struct run_assembly *assembly;
    struct crate crates[CRATES];
    struct crate *filling;
    GAsyncQueue *full, *empty;
    GThread *thread; /* NULL until a crate is full, and while none can be started */
    _Atomic enum visit verdict;
    GError *error;
};

struct run_conveyor *run_conveyor_new(struct run_assembly *assembly)
{
    struct run_conveyor *conveyor = g_new0(struct run_conveyor, 1);
    conveyor->assembly = assembly;
    conveyor->full = g_async_queue_new();
    conveyor->empty = g_async_queue_new();
    for (size_t i = 0; i < CRATES; i++) {
        conveyor->crates[i].groups = g_string_new(NULL);
        g_async_queue_push(conveyor->empty, &conveyor->crates[i]);
    }
    conveyor->filling = g_async_queue_pop(conveyor->empty);
    return conveyor;
}

static void unload(struct run_conveyor *conveyor, const struct crate *crate)
{
    enum visit next = conveyor->verdict;
    for (struct cursor in = cursor_over(bytes_of(crate->groups));
         in.left > 0 && next == VISIT_NEXT;)
        next = run_assembly_visit(conveyor->assembly, cursor_blob(&in), &conveyor->error);
    conveyor->verdict = next;
}

static gpointer unload_crates(gpointer data)
{
    struct run_conveyor *conveyor = data;
    for (bool was_last = false; !was_last;) {
        struct crate *crate = g_async_queue_pop(conveyor->full);
        unload(conveyor, crate);
        was_last = crate->is_last;
        g_async_queue_push(conveyor->empty, crate);
    }
    return NULL;
}

static void change_crate(struct run_conveyor *conveyor)
{
    if (!conveyor->thread)
        conveyor->thread = g_thread_try_new("runs", unload_crates, conveyor, NULL);
    if (conveyor->thread) {
        g_async_queue_push(conveyor->full, conveyor->filling);
        conveyor->filling = g_async_queue_pop(conveyor->empty);
    } else {
        unload(conveyor, conveyor->filling);
    }
    g_string_truncate(conveyor->filling->groups, 0);
}

static void await_visits(struct run_conveyor *conveyor)
{
    change_crate(conveyor);
    struct crate *returned[CRATES - 1];
    for (size_t i = 0; i < G_N_ELEMENTS(returned); i++)
        returned[i] = g_async_queue_pop(conveyor->empty);
    for (size_t i = 0; i < G_N_ELEMENTS(returned); i++)
        g_async_queue_push(conveyor->empty, returned[i]);
}

/* A group that is larger than a crate is visited where it lies, lest every crate grow so large. */
bool run_conveyor_add(struct run_conveyor *conveyor, struct bytes rows)
{
    if (rows.size > CRATE_BYTES) {
        await_visits(conveyor);
        if (conveyor->verdict == VISIT_NEXT)
            conveyor->verdict = run_assembly_visit(conveyor->assembly, rows, &conveyor->error);
    } else {
        put_blob(conveyor->filling->groups, rows.at, rows.size);
        if (conveyor->filling->groups->len >= CRATE_BYTES)
            change_crate(conveyor);
    }
    return conveyor->verdict == VISIT_NEXT;
}

bool run_conveyor_finish(struct run_conveyor *conveyor, GError **error)
{
    conveyor->filling->is_last = true;
    if (conveyor->thread) {
        g_async_queue_push(conveyor->full, conveyor->filling);
        g_thread_join(conveyor->thread);
    } else {
        unload(conveyor, conveyor->filling);
    }
    const bool failed = conveyor->verdict == VISIT_FAIL;
    if (failed)
        g_propagate_error(error, conveyor->error);
    for (size_t i = 0; i < CRATES; i++)
        g_string_free(conveyor->crates[i].groups, true);
    g_async_queue_unref(conveyor->full);
    g_async_queue_unref(conveyor->empty);
    g_free(conveyor);
    return !failed;
}
