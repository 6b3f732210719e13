#include "store/removal/block_rewrite.h"

#include "event/canonical.h"
#include "store/block/salt.h"

#include <inttypes.h>

struct punching {
    struct frontier reached;
    struct hole open; /* the pruned run that is growing, if its count is not 0 */
    GString *holes;
    struct batch *rows;
    struct salts salts;
};

static void close_run(struct punching *punching)
{
    if (punching->open.count > 0)
        hole_encode(punching->holes, &punching->open);
    punching->open.count = 0;
}

static void add_hole(struct punching *punching, const struct hole *hole)
{
    if (hole->type == HOLE_ERASED) {
        close_run(punching);
        hole_encode(punching->holes, hole);
    } else if (punching->open.count > 0) {
        hole_join(&punching->open, hole);
    } else {
        punching->open = *hole;
    }
    struct event nothing;
    event_init(&nothing);
    for (uint64_t i = 0; i < hole->count; i++)
        batch_add(punching->rows, &nothing);
}

static void take_record(struct punching *punching, const struct block *block, size_t row,
                        enum hole_type type, bool doomed)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    g_autoptr(GString) canonical = g_string_sized_new(1024);
    struct event record;
    block_get(block, row, ALL_FIELDS, &record);
    salts_apply(&punching->salts, row, digits, &record);
    canonical_append(canonical, &record);
    const struct hash leaf = hash_leaf(canonical->str, canonical->len);
    frontier_advance(&punching->reached, &leaf);
    if (doomed) {
        add_hole(
            punching,
            &(struct hole){ type, event_index(&record), 1, punching->reached.chain, 1, { leaf } });
    } else {
        close_run(punching);
        batch_add(punching->rows, &record);
    }
}

bool block_punch(const struct block *block, enum hole_type type, const struct span *spans,
                 size_t span_count, GString *out, struct summary *summary, GError **error)
{
    g_autoptr(GString) holes = g_string_new(NULL);
    g_autoptr(Batch) rows = batch_new();
    g_autofree struct punching *punching = g_new0(struct punching, 1);
    punching->reached = block->start;
    punching->holes = holes;
    punching->rows = rows;
    salts_derive(&punching->salts, &block->salt_key, block->count);

    const uint64_t first = block->start.tree.size;
    struct cursor old_holes = cursor_over(bytes_of(block->holes));
    size_t span = 0;
    for (uint64_t index = first; index < first + block->count;
         index = punching->reached.tree.size) {
        while (span < span_count && spans[span].first + spans[span].count <= index)
            span++;
        if (!block->missing[index - first]) {
            take_record(punching, block, index - first, type,
                        span < span_count && spans[span].first <= index);
            continue;
        }
        struct hole hole;
        hole_decode(&old_holes, &hole);
        frontier_cross(&punching->reached, &hole);
        add_hole(punching, &hole);
    }
    close_run(punching);
    if (!hash_equal(&punching->reached.chain, &block->end_chain))
        return fail(error, ERROR_DAMAGED,
                    "the block from record %" PRIu64 " does not hash to its chain", first);

    g_autoptr(Block) punched = block_new();
    punched->start = block->start;
    punched->end_chain = block->end_chain;
    put_bytes(punched->holes, holes->str, holes->len);
    block_write(punched, rows, out);
    *summary = block_summarise(punched);
    return true;
}
