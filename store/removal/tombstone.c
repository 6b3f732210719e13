#include "store/removal/tombstone.h"

#include <inttypes.h>

unsigned tile_level(uint64_t first, uint64_t end)
{
    const unsigned fits = 63U - (unsigned)__builtin_clzll(end - first);
    return first == 0 ? fits : MIN(fits, (unsigned)__builtin_ctzll(first));
}

void hole_extend(struct hole *hole, const struct hash *root, unsigned level)
{
    uint64_t start = hole->first + hole->count;
    struct hash node = *root;
    hole->count += UINT64_C(1) << level;
    /* A right child whose whole sibling is in the hole gives way to their parent. */
    for (; (start >> level & 1) && start - hole->first >= UINT64_C(1) << level; level++) {
        node = hash_node(&hole->nodes[--hole->node_count], &node);
        start -= UINT64_C(1) << level;
    }
    hole->nodes[hole->node_count++] = node;
}

void hole_join(struct hole *hole, const struct hole *next)
{
    for (size_t i = 0; i < next->node_count; i++)
        hole_extend(hole, &next->nodes[i],
                    tile_level(hole->first + hole->count, next->first + next->count));
    hole->chain = next->chain;
}

void frontier_cross(struct frontier *frontier, const struct hole *hole)
{
    if (hole->type == HOLE_ERASED) {
        frontier_advance(frontier, &hole->nodes[0]);
        return;
    }
    for (size_t i = 0; i < hole->node_count; i++)
        tree_append(&frontier->tree, &hole->nodes[i],
                    tile_level(frontier->tree.size, hole->first + hole->count));
    frontier->chain = hole->chain;
}

void hole_encode(GString *out, const struct hole *hole)
{
    put_u8(out, (uint8_t)hole->type);
    put_varint(out, hole->first);
    if (hole->type == HOLE_PRUNED) {
        put_varint(out, hole->count);
        put_bytes(out, hole->chain.bytes, HASH_SIZE);
    }
    put_bytes(out, hole->nodes, hole->node_count * HASH_SIZE);
}

void hole_decode(struct cursor *in, struct hole *hole)
{
    const uint8_t type = cursor_u8(in);
    hole->type = type == HOLE_PRUNED ? HOLE_PRUNED : HOLE_ERASED;
    hole->first = cursor_varint(in);
    hole->count = type == HOLE_PRUNED ? cursor_varint(in) : 1;
    hole->node_count = 0;
    if (type == HOLE_PRUNED)
        cursor_copy(in, hole->chain.bytes, HASH_SIZE);
    if (type != hole->type || hole->count == 0 || (hole->first | hole->count) > INTEGER_MAX)
        cursor_fail(in);
    const uint64_t end = hole->first + hole->count;
    for (uint64_t at = hole->first; !in->failed && at < end;
         at += UINT64_C(1) << tile_level(at, end))
        cursor_copy(in, hole->nodes[hole->node_count++].bytes, HASH_SIZE);
}

static void append_hash(GString *out, const struct hash *hash)
{
    put_u8(out, '"');
    put_hex(out, hash->bytes, HASH_SIZE);
    put_u8(out, '"');
}

void hole_append_json(GString *out, const struct hole *hole)
{
    if (hole->type == HOLE_ERASED) {
        g_string_append_printf(out,
                               "{\"erased\":true,\"index\":%" PRIu64 ",\"leaf\":", hole->first);
        append_hash(out, &hole->nodes[0]);
        put_u8(out, '}');
        return;
    }
    append_hash(g_string_append(out, "{\"chain\":"), &hole->chain);
    g_string_append_printf(out, ",\"count\":%" PRIu64 ",\"index\":%" PRIu64 ",\"nodes\":[",
                           hole->count, hole->first);
    for (size_t i = 0; i < hole->node_count; i++)
        append_hash(g_string_append(out, i > 0 ? "," : ""), &hole->nodes[i]);
    g_string_append(out, "],\"pruned\":true}");
}
