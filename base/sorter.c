/* Whenever the budget is used up, the pairs are sorted and written out as a run. Reading merges
 * those runs with the pairs still in memory, which count as the last run. */
#include "base/sorter.h"

#include "base/arena.h"
#include "base/scratch.h"

enum {
    CHUNK_BYTES = 32 << 10 /* what a run keeps in memory while it is merged */
};

struct sorter_item {
    uint64_t prefix;   /* the key's first bytes, which decide most comparisons */
    const uint8_t *at; /* the key, and then the value */
    uint32_t key_size, value_size;
};

struct sorted_run {
    uint64_t first, next, end; /* file offsets, or indexes for the run in memory */
    GString *chunk;            /* NULL for the run in memory */
    struct cursor unread;      /* the rest of the chunk */
    struct pair head;
};

struct sorter {
    size_t budget, held_bytes;
    GArray *items;
    struct arena memory;
    struct scratch *scratch;
    GArray *runs;
    GPtrArray *heap; /* of the runs that have a head, the least on top */
    bool input_finished, merging;
    GError *failure;
};

static void run_clear(void *element)
{
    struct sorted_run *run = element;
    if (run->chunk)
        g_string_free(run->chunk, true);
}

struct sorter *sorter_new(size_t budget)
{
    struct sorter *sorter = g_new(struct sorter, 1);
    *sorter = (struct sorter){
        .budget = budget,
        .items = g_array_new(false, false, sizeof(struct sorter_item)),
        .runs = g_array_new(false, false, sizeof(struct sorted_run)),
        .heap = g_ptr_array_new(),
    };
    g_array_set_clear_func(sorter->runs, run_clear);
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    g_array_unref(sorter->items);
    arena_clear(&sorter->memory);
    scratch_close(sorter->scratch);
    g_array_unref(sorter->runs);
    g_ptr_array_unref(sorter->heap);
    g_clear_error(&sorter->failure);
    g_free(sorter);
}

static struct pair pair_of(const struct sorter_item *item)
{
    return (struct pair){ { item->at, item->key_size },
                          { item->at + item->key_size, item->value_size } };
}

static int by_key(const void *left, const void *right)
{
    const struct sorter_item *a = left;
    const struct sorter_item *b = right;
    return a->prefix != b->prefix ? COMPARE(a->prefix, b->prefix)
                                  : key_compare(pair_of(a).key, pair_of(b).key);
}

static bool write_run(struct sorter *sorter)
{
    g_autoptr(GString) chunk = g_string_new(NULL);
    struct sorted_run run = { .first = scratch_end(sorter->scratch) };
    g_array_sort(sorter->items, by_key); /* GLib's sort is stable */
    for (guint i = 0; i < sorter->items->len; i++) {
        put_pair(chunk, pair_of(&g_array_index(sorter->items, struct sorter_item, i)));
        if (chunk->len < CHUNK_BYTES && i + 1 < sorter->items->len)
            continue;
        if (!scratch_append(sorter->scratch, chunk))
            return false;
        g_string_truncate(chunk, 0);
    }
    run.end = scratch_end(sorter->scratch);
    run.chunk = g_string_new(NULL);
    g_array_append_val(sorter->runs, run);
    return true;
}

static void spill(struct sorter *sorter)
{
    if (!sorter->scratch)
        sorter->scratch = scratch_open();
    if (!sorter->scratch || !write_run(sorter)) {
        sorter->budget = SIZE_MAX;
        return;
    }
    g_array_set_size(sorter->items, 0);
    arena_reset(&sorter->memory);
    sorter->held_bytes = 0;
}

void sorter_add(struct sorter *sorter, struct pair pair)
{
    g_assert(!sorter->input_finished && pair.key.size <= UINT32_MAX &&
             pair.value.size <= UINT32_MAX);
    uint8_t *copy = arena_alloc(&sorter->memory, pair.key.size + pair.value.size);
    uint64_t prefix = 0;
    if (pair.key.size > 0) {
        memcpy(copy, pair.key.at, pair.key.size);
        memcpy(&prefix, pair.key.at, MIN(pair.key.size, sizeof prefix));
    }
    if (pair.value.size > 0)
        memcpy(copy + pair.key.size, pair.value.at, pair.value.size);
    const struct sorter_item item = { GUINT64_FROM_BE(prefix), copy, (uint32_t)pair.key.size,
                                      (uint32_t)pair.value.size };
    g_array_append_val(sorter->items, item);
    sorter->held_bytes += sizeof item + pair.key.size + pair.value.size;
    if (sorter->held_bytes > sorter->budget)
        spill(sorter);
}

static bool advance_written(struct sorter *sorter, struct sorted_run *run)
{
    if (run->unread.left == 0) {
        if (run->next >= run->end || sorter->failure ||
            !scratch_read(sorter->scratch, &run->next, run->chunk, &sorter->failure))
            return false;
        run->unread = cursor_over(bytes_of(run->chunk));
    }
    run->head = cursor_pair(&run->unread);
    return !run->unread.failed ||
           fail(&sorter->failure, ERROR_FAILED, "a temporary file is damaged");
}

/* False if the run has no more. */
static bool advance(struct sorter *sorter, struct sorted_run *run)
{
    if (run->chunk)
        return advance_written(sorter, run);
    if (run->next == run->end)
        return false;
    run->head = pair_of(&g_array_index(sorter->items, struct sorter_item, run->next++));
    return true;
}

static bool comes_before(const struct sorted_run *left, const struct sorted_run *right)
{
    const int order = key_compare(left->head.key, right->head.key);
    return order ? order < 0 : left < right;
}

static void sift_down(GPtrArray *heap, guint parent)
{
    for (guint child = 2 * parent + 1; child < heap->len; parent = child, child = 2 * child + 1) {
        child += child + 1 < heap->len && comes_before(heap->pdata[child + 1], heap->pdata[child]);
        if (!comes_before(heap->pdata[child], heap->pdata[parent]))
            return;
        struct sorted_run *lesser = heap->pdata[child];
        heap->pdata[child] = heap->pdata[parent];
        heap->pdata[parent] = lesser;
    }
}

static void finish_input(struct sorter *sorter)
{
    const struct sorted_run held = { .end = sorter->items->len };
    g_array_sort(sorter->items, by_key);
    g_array_append_val(sorter->runs, held);
    sorter->input_finished = true;
}

static void begin_merge(struct sorter *sorter)
{
    if (!sorter->input_finished)
        finish_input(sorter);
    g_ptr_array_set_size(sorter->heap, 0);
    for (guint i = 0; i < sorter->runs->len; i++) {
        struct sorted_run *run = &g_array_index(sorter->runs, struct sorted_run, i);
        run->next = run->first;
        run->unread = (struct cursor){ 0 };
        if (advance(sorter, run))
            g_ptr_array_add(sorter->heap, run);
    }
    for (guint parent = sorter->heap->len / 2; parent-- > 0;)
        sift_down(sorter->heap, parent);
    sorter->merging = true;
}

bool sorter_next(struct sorter *sorter, struct pair *pair)
{
    GPtrArray *heap = sorter->heap;
    if (!sorter->merging)
        begin_merge(sorter);
    else if (heap->len > 0 && !sorter->failure && !advance(sorter, heap->pdata[0]))
        g_ptr_array_remove_index_fast(heap, 0);
    if (heap->len == 0 || sorter->failure)
        return false;
    sift_down(heap, 0);
    *pair = ((const struct sorted_run *)heap->pdata[0])->head;
    return true;
}

bool sorter_check(const struct sorter *sorter, GError **error)
{
    if (sorter->failure)
        g_propagate_error(error, g_error_copy(sorter->failure));
    return !sorter->failure;
}

void sorter_rewind(struct sorter *sorter)
{
    sorter->merging = false;
}
