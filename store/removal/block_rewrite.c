#include "store/removal/block_rewrite.h"

#include "event/canonical.h"
#include "store/block/salt.h"

#include <inttypes.h>

struct rewrite {
    struct frontier reached;
    struct tombstone open; /* the pruned run that is growing, if its count is not 0 */
    GString *tombstones;
    struct batch *rows;
    struct salts salts;
};

static void close_run(struct rewrite *rewrite)
{
    if (rewrite->open.count > 0)
        tombstone_encode(rewrite->tombstones, &rewrite->open);
    rewrite->open.count = 0;
}

static void add_tombstone(struct rewrite *rewrite, const struct tombstone *tombstone)
{
    if (tombstone->type == TOMBSTONE_ERASED) {
        close_run(rewrite);
        tombstone_encode(rewrite->tombstones, tombstone);
    } else if (rewrite->open.count > 0) {
        tombstone_join(&rewrite->open, tombstone);
    } else {
        rewrite->open = *tombstone;
    }
    struct event nothing;
    event_init(&nothing);
    for (uint64_t i = 0; i < tombstone->count; i++)
        batch_add(rewrite->rows, &nothing);
}

static void take_record(struct rewrite *rewrite, const struct block *block, size_t row,
                        enum tombstone_type type, bool is_removed)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    g_autoptr(GString) canonical = g_string_sized_new(1024);
    struct event record;
    block_get(block, row, ALL_FIELDS, &record);
    salts_apply(&rewrite->salts, row, digits, &record);
    canonical_append(canonical, &record);
    const struct hash leaf = hash_leaf(canonical->str, canonical->len);
    frontier_advance(&rewrite->reached, &leaf);
    if (is_removed) {
        add_tombstone(rewrite,
                      &(struct tombstone){
                          type, event_index(&record), 1, rewrite->reached.chain, 1, { leaf } });
    } else {
        close_run(rewrite);
        batch_add(rewrite->rows, &record);
    }
}

bool block_rewrite(const struct block *block, enum tombstone_type type,
                   const struct record_range *ranges, size_t range_count, GString *out,
                   struct summary *summary, GError **error)
{
    g_autoptr(GString) tombstones = g_string_new(NULL);
    g_autoptr(Batch) rows = batch_new();
    g_autofree struct rewrite *rewrite = g_new0(struct rewrite, 1);
    rewrite->reached = block->start;
    rewrite->tombstones = tombstones;
    rewrite->rows = rows;
    salts_derive(&rewrite->salts, &block->salt_key, block->count);

    const uint64_t first = block->start.tree.size;
    struct cursor old_tombstones = cursor_over(bytes_of(block->tombstones));
    size_t next = 0;
    for (uint64_t index = first; index < first + block->count; index = rewrite->reached.tree.size) {
        while (next < range_count && ranges[next].first + ranges[next].count <= index)
            next++;
        if (!block->missing[index - first]) {
            take_record(rewrite, block, index - first, type,
                        next < range_count && ranges[next].first <= index);
            continue;
        }
        struct tombstone tombstone;
        tombstone_decode(&old_tombstones, &tombstone);
        frontier_skip_tombstone(&rewrite->reached, &tombstone);
        add_tombstone(rewrite, &tombstone);
    }
    close_run(rewrite);
    if (!hash_equal(&rewrite->reached.chain, &block->end_chain))
        return fail(error, ERROR_DAMAGED,
                    "the block from record %" PRIu64 " does not hash to its chain", first);

    g_autoptr(Block) rewritten = block_new();
    rewritten->start = block->start;
    rewritten->end_chain = block->end_chain;
    put_bytes(rewritten->tombstones, tombstones->str, tombstones->len);
    block_write(rewritten, rows, out);
    *summary = block_summarise(rewritten);
    return true;
}
