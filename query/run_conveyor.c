/* A fixed number of crates go round, so the reader cannot run far ahead. */
#include "query/run_conveyor.h"

#include <stdatomic.h>

enum {
    CRATES = 4,
    CRATE_BYTES = 1 << 20,
};

struct crate {
    GPtrArray *groups; /* of GString */
    size_t bytes;
    bool is_last;
};

struct run_conveyor {
    struct run_assembly *assembly;
    struct crate crates[CRATES];
    struct crate *filling;
    GAsyncQueue *full, *empty;
    GThread *thread; /* NULL until a crate is full */
    _Atomic enum visit verdict;
    GError *error;
};

static void free_rows(gpointer rows)
{
    g_string_free(rows, true);
}

struct run_conveyor *run_conveyor_new(struct run_assembly *assembly)
{
    struct run_conveyor *conveyor = g_new0(struct run_conveyor, 1);
    conveyor->assembly = assembly;
    conveyor->full = g_async_queue_new();
    conveyor->empty = g_async_queue_new();
    for (size_t i = 0; i < CRATES; i++) {
        conveyor->crates[i].groups = g_ptr_array_new_with_free_func(free_rows);
        g_async_queue_push(conveyor->empty, &conveyor->crates[i]);
    }
    conveyor->filling = g_async_queue_pop(conveyor->empty);
    return conveyor;
}

static void unload(struct run_conveyor *conveyor, const struct crate *crate)
{
    enum visit next = conveyor->verdict;
    for (guint i = 0; i < crate->groups->len && next == VISIT_NEXT; i++)
        next = run_assembly_visit(conveyor->assembly, bytes_of(crate->groups->pdata[i]),
                                  &conveyor->error);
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

/* The thread that allocated the rows frees them, which spares the allocator's locks. */
static void change_crate(struct run_conveyor *conveyor)
{
    if (!conveyor->thread)
        conveyor->thread = g_thread_new("runs", unload_crates, conveyor);
    g_async_queue_push(conveyor->full, conveyor->filling);
    conveyor->filling = g_async_queue_pop(conveyor->empty);
    g_ptr_array_set_size(conveyor->filling->groups, 0);
    conveyor->filling->bytes = 0;
}

bool run_conveyor_add(struct run_conveyor *conveyor, GString *rows)
{
    conveyor->filling->bytes += sizeof *rows + rows->allocated_len;
    g_ptr_array_add(conveyor->filling->groups, rows);
    if (conveyor->filling->bytes >= CRATE_BYTES)
        change_crate(conveyor);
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
        g_ptr_array_unref(conveyor->crates[i].groups);
    g_async_queue_unref(conveyor->full);
    g_async_queue_unref(conveyor->empty);
    g_free(conveyor);
    return !failed;
}
