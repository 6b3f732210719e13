/* Key-value pairs of bytes. Keys sort bytewise, and a prefix sorts before the longer key. */
#pragma once

#include "base/bytes.h"
#include "base/order.h"

struct pair {
    struct bytes key, value;
};

static inline int key_compare(struct bytes left, struct bytes right)
{
    const size_t common = MIN(left.size, right.size);
    const int order = common > 0 ? memcmp(left.at, right.at, common) : 0;
    return order ? order : COMPARE(left.size, right.size);
}

/* Big-endian, so that keys sort by the number. */
static inline void put_be64(GString *key, uint64_t value)
{
    value = GUINT64_TO_BE(value);
    put_bytes(key, &value, sizeof value);
}

static inline uint64_t cursor_be64(struct cursor *cursor)
{
    const uint64_t swapped = cursor_le64(cursor);
    return GUINT64_SWAP_LE_BE(swapped);
}

/* As two blobs. */
static inline void put_pair(GString *out, struct pair pair)
{
    put_blob(out, pair.key.at, pair.key.size);
    put_blob(out, pair.value.at, pair.value.size);
}

static inline struct pair cursor_pair(struct cursor *cursor)
{
    const struct bytes key = cursor_blob(cursor);
    return (struct pair){ key, cursor_blob(cursor) };
}
