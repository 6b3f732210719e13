#include "store/db/layout.h"

#include <inttypes.h>

void frontier_advance(struct frontier *frontier, const struct hash *leaf)
{
    frontier->chain = hash_chain(&frontier->chain, leaf);
    tree_append(&frontier->tree, leaf, 0);
}

static bool has_peak(const struct tree *tree, size_t level)
{
    return (tree->size >> level & 1) != 0;
}

bool frontier_equal(const struct frontier *left, const struct frontier *right)
{
    if (left->tree.size != right->tree.size)
        return false;
    for (size_t level = 0; level < G_N_ELEMENTS(left->tree.peaks); level++)
        if (has_peak(&left->tree, level) &&
            !hash_equal(&left->tree.peaks[level], &right->tree.peaks[level]))
            return false;
    return hash_equal(&left->chain, &right->chain);
}

void frontier_encode(GString *out, const struct frontier *frontier)
{
    put_varint(out, frontier->tree.size);
    put_bytes(out, frontier->chain.bytes, HASH_SIZE);
    for (size_t level = 0; level < G_N_ELEMENTS(frontier->tree.peaks); level++)
        if (has_peak(&frontier->tree, level))
            put_bytes(out, frontier->tree.peaks[level].bytes, HASH_SIZE);
}

void frontier_decode(struct cursor *in, struct frontier *frontier)
{
    frontier->tree.size = cursor_varint(in);
    cursor_copy(in, frontier->chain.bytes, HASH_SIZE);
    for (size_t level = 0; level < G_N_ELEMENTS(frontier->tree.peaks); level++)
        if (has_peak(&frontier->tree, level))
            cursor_copy(in, frontier->tree.peaks[level].bytes, HASH_SIZE);
}

static void put_text(GString *out, const char *text)
{
    put_blob(out, text, strlen(text));
}

static void take_text(struct cursor *in, char *text, size_t capacity)
{
    if (g_strlcpy(text, (const char *)cursor_blob(in).at, capacity) >= capacity)
        cursor_fail(in);
}

void head_encode(GString *out, const struct head *head)
{
    put_le32(out, FORMAT_VERSION);
    struct features features = head->features;
    features.reader_flags |= READER_FLAG_FOLDED_INDEX;
    features_encode(out, &features);
    put_text(out, head->origin);
    put_text(out, head->verifier_key);
    put_varint(out, head->blocks);
    put_varint(out, head->generation);
    frontier_encode(out, &head->sealed);
    frontier_encode(out, &head->end);
    put_bytes(out, head->tail_salt_key.bytes, sizeof head->tail_salt_key.bytes);
    put_text(out, head->checkpoint);
    put_varint(out, head->unfolded_blocks);
}

bool head_decode(struct bytes bytes, struct head *head, GError **error)
{
    struct cursor in = cursor_over(bytes);
    const uint32_t version = cursor_le32(&in);
    if (version > FORMAT_VERSION)
        return fail(error, ERROR_NEWER,
                    "the log has format %" PRIu32
                    ", and this aalog reads up to %d; use a newer aalog",
                    version, FORMAT_VERSION);
    head->features = (struct features){ 0 };
    if (version > 1 && !features_decode(&in, &head->features, error))
        return false;
    take_text(&in, head->origin, sizeof head->origin);
    take_text(&in, head->verifier_key, sizeof head->verifier_key);
    head->blocks = cursor_varint(&in);
    head->generation = cursor_varint(&in);
    frontier_decode(&in, &head->sealed);
    frontier_decode(&in, &head->end);
    cursor_copy(&in, head->tail_salt_key.bytes, sizeof head->tail_salt_key.bytes);
    take_text(&in, head->checkpoint, sizeof head->checkpoint);
    head->unfolded_blocks =
        head->features.reader_flags & READER_FLAG_FOLDED_INDEX ? cursor_varint(&in) : head->blocks;
    if (!features_all_known(&head->features))
        cursor_bytes(&in, in.left); /* what only writers need */
    if (!cursor_finished(&in) || head->unfolded_blocks > head->blocks ||
        head->end.tree.size - head->sealed.tree.size >= BLOCK_RECORDS)
        return fail(error, ERROR_DAMAGED, "the log's head is malformed");
    return true;
}

void summary_encode(GString *out, const struct summary *summary)
{
    put_varint(out, summary->first);
    put_varint(out, summary->count);
    put_signed(out, summary->earliest);
    put_signed(out, summary->latest);
    put_varint(out, summary->kinds);
    put_varint(out, summary->kinds_without_principal);
    if (summary->removed > 0)
        put_varint(out, summary->removed);
}

bool summary_decode(struct bytes bytes, struct summary *summary)
{
    struct cursor in = cursor_over(bytes);
    summary->first = cursor_varint(&in);
    const uint64_t count = cursor_varint(&in);
    summary->count = (uint32_t)count;
    summary->earliest = cursor_signed(&in);
    summary->latest = cursor_signed(&in);
    summary->kinds = cursor_varint(&in);
    summary->kinds_without_principal = cursor_varint(&in);
    const uint64_t removed = in.left > 0 ? cursor_varint(&in) : 0;
    summary->removed = (uint32_t)removed;
    return cursor_finished(&in) && removed <= count && count >= 1 && count <= BLOCK_RECORDS;
}
