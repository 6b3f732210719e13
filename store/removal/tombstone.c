#include "store/removal/tombstone.h"

#include <inttypes.h>

unsigned tile_level(uint64_t first, uint64_t end)
{
    const unsigned fits = 63U - (unsigned)__builtin_clzll(end - first);
    return first == 0 ? fits : MIN(fits, (unsigned)__builtin_ctzll(first));
}

void tombstone_extend(struct tombstone *tombstone, const struct hash *root, unsigned level)
{
    uint64_t start = tombstone->first + tombstone->count;
    struct hash node = *root;
    tombstone->count += UINT64_C(1) << level;
    /* If a right child's whole sibling is in the tombstone, replace the two with their parent. */
    for (; (start >> level & 1) && start - tombstone->first >= UINT64_C(1) << level; level++) {
        node = hash_node(&tombstone->nodes[--tombstone->node_count], &node);
        start -= UINT64_C(1) << level;
    }
    tombstone->nodes[tombstone->node_count++] = node;
}

void tombstone_join(struct tombstone *tombstone, const struct tombstone *next)
{
    for (size_t i = 0; i < next->node_count; i++)
        tombstone_extend(
            tombstone, &next->nodes[i],
            tile_level(tombstone->first + tombstone->count, next->first + next->count));
    tombstone->chain = next->chain;
}

void frontier_skip_tombstone(struct frontier *frontier, const struct tombstone *tombstone)
{
    if (tombstone->type == TOMBSTONE_ERASED) {
        frontier_advance(frontier, &tombstone->nodes[0]);
        return;
    }
    for (size_t i = 0; i < tombstone->node_count; i++)
        tree_append(&frontier->tree, &tombstone->nodes[i],
                    tile_level(frontier->tree.size, tombstone->first + tombstone->count));
    frontier->chain = tombstone->chain;
}

void tombstone_encode(GString *out, const struct tombstone *tombstone)
{
    put_u8(out, (uint8_t)tombstone->type);
    put_varint(out, tombstone->first);
    if (tombstone->type == TOMBSTONE_PRUNED) {
        put_varint(out, tombstone->count);
        put_bytes(out, tombstone->chain.bytes, HASH_SIZE);
    }
    put_bytes(out, tombstone->nodes, tombstone->node_count * HASH_SIZE);
}

void tombstone_decode(struct cursor *in, struct tombstone *tombstone)
{
    const uint8_t type = cursor_u8(in);
    tombstone->type = type == TOMBSTONE_PRUNED ? TOMBSTONE_PRUNED : TOMBSTONE_ERASED;
    tombstone->first = cursor_varint(in);
    tombstone->count = type == TOMBSTONE_PRUNED ? cursor_varint(in) : 1;
    tombstone->node_count = 0;
    if (type == TOMBSTONE_PRUNED)
        cursor_copy(in, tombstone->chain.bytes, HASH_SIZE);
    if (type != tombstone->type || tombstone->count == 0 ||
        (tombstone->first | tombstone->count) > INTEGER_MAX)
        cursor_fail(in);
    const uint64_t end = tombstone->first + tombstone->count;
    for (uint64_t at = tombstone->first; !in->failed && at < end;
         at += UINT64_C(1) << tile_level(at, end))
        cursor_copy(in, tombstone->nodes[tombstone->node_count++].bytes, HASH_SIZE);
}

static void append_hash(GString *out, const struct hash *hash)
{
    put_u8(out, '"');
    put_hex(out, hash->bytes, HASH_SIZE);
    put_u8(out, '"');
}

void tombstone_append_json(GString *out, const struct tombstone *tombstone)
{
    if (tombstone->type == TOMBSTONE_ERASED) {
        g_string_append_printf(
            out, "{\"erased\":true,\"index\":%" PRIu64 ",\"leaf\":", tombstone->first);
        append_hash(out, &tombstone->nodes[0]);
        put_u8(out, '}');
        return;
    }
    append_hash(g_string_append(out, "{\"chain\":"), &tombstone->chain);
    g_string_append_printf(out, ",\"count\":%" PRIu64 ",\"index\":%" PRIu64 ",\"nodes\":[",
                           tombstone->count, tombstone->first);
    for (size_t i = 0; i < tombstone->node_count; i++)
        append_hash(g_string_append(out, i > 0 ? "," : ""), &tombstone->nodes[i]);
    g_string_append(out, "],\"pruned\":true}");
}
