/* Encoding and decoding of binary data. put_*() append to a GString. cursor_*() read with bounds
 * checks, and failure is sticky: after a short read every later read yields zero, so check `failed`
 * before using the values. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
struct bytes {
    const uint8_t *at;
    size_t size;
};

static inline struct bytes bytes_of(const GString *buffer)
{
    return (struct bytes){ (const uint8_t *)buffer->str, buffer->len };
}

static inline bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.size == right.size && (left.size == 0 || memcmp(left.at, right.at, left.size) == 0);
}

/* Lengthens `out` by `size` uninitialised bytes, and returns them. Inline, unlike GLib's appends.
 */
static inline char *put_space(GString *out, size_t size)
{
    const size_t start = out->len;
    if (G_LIKELY(size < out->allocated_len - start)) {
        out->len += size;
        out->str[out->len] = '\0';
    } else {
        g_string_set_size(out, start + size);
    }
    return out->str + start;
}

static inline void put_bytes(GString *out, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(put_space(out, size), bytes, size);
}

static inline void put_u8(GString *out, uint8_t value)
{
    *put_space(out, 1) = (char)value;
}

static inline void put_le32(GString *out, uint32_t value)
{
    value = GUINT32_TO_LE(value);
    put_bytes(out, &value, sizeof value);
}

static inline void put_le64(GString *out, uint64_t value)
{
    value = GUINT64_TO_LE(value);
    put_bytes(out, &value, sizeof value);
}

/* emit_*() write into space that is already reserved, and return the end of what they wrote. A hot
 * loop reserves its worst case with put_space(), emits, and releases the rest with put_end(). */

enum {
    VARINT_MAX_BYTES = 10
};

static inline void put_end(GString *out, char *end)
{
    out->len = (size_t)(end - out->str);
    *end = '\0';
}

/* LEB128: seven bits a byte, the lowest first. */
static inline char *emit_varint(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

/* Zigzag, so that numbers near zero are short on either side of it. */
static inline char *emit_signed(char *out, int64_t value)
{
    return emit_varint(out, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

/* A varint size, the bytes and a NUL, so that a reader can use them in place as a C string. */
static inline char *emit_blob(char *out, const void *bytes, size_t size)
{
    out = emit_varint(out, size);
    if (size > 0)
        memcpy(out, bytes, size);
    out[size] = '\0';
    return out + size + 1;
}

extern const char hex_pairs[2 * 256 + 1];

/* Two lower-case digits a byte. */
static inline char *emit_hex(char *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, out += 2)
        memcpy(out, &hex_pairs[(size_t)2 * bytes[i]], 2);
    return out;
}

static inline void put_varint(GString *out, uint64_t value)
{
    put_end(out, emit_varint(put_space(out, VARINT_MAX_BYTES), value));
}

static inline void put_signed(GString *out, int64_t value)
{
    put_end(out, emit_signed(put_space(out, VARINT_MAX_BYTES), value));
}

static inline void put_blob(GString *out, const void *bytes, size_t size)
{
    put_end(out, emit_blob(put_space(out, VARINT_MAX_BYTES + size + 1), bytes, size));
}

static inline void put_hex(GString *out, const uint8_t *bytes, size_t size)
{
    emit_hex(put_space(out, 2 * size), bytes, size);
}

/* A read position in borrowed bytes. */
struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){ .at = bytes.at, .left = bytes.size };
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->failed = true;
}

/* Whether every read succeeded and no bytes are left over. */
static inline bool cursor_finished(const struct cursor *cursor)
{
    return !cursor->failed && cursor->left == 0;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (G_UNLIKELY(size > cursor->left)) {
        cursor_fail(cursor);
        size = 0;
    }
    const struct bytes taken = { cursor->at, size };
    if (size > 0) {
        cursor->at += size;
        cursor->left -= size;
    }
    return taken;
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
    const struct bytes taken = cursor_bytes(cursor, size);
    if (taken.size > 0)
        memcpy(out, taken.at, size);
    else
        memset(out, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    if (G_UNLIKELY(cursor->left == 0)) {
        cursor_fail(cursor);
        return 0;
    }
    cursor->left--;
    return *cursor->at++;
}

static inline uint32_t cursor_le32(struct cursor *cursor)
{
    uint32_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return GUINT32_FROM_LE(value);
}

static inline uint64_t cursor_le64(struct cursor *cursor)
{
    uint64_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return GUINT64_FROM_LE(value);
}

G_ALWAYS_INLINE static inline uint64_t cursor_varint(struct cursor *cursor)
{
    if (G_LIKELY(cursor->left > 0 && *cursor->at < 0x80))
        return cursor_u8(cursor);
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* As cursor_varint(), for numbers whose length is hard to predict: up to 8 bytes need no branch. */
G_ALWAYS_INLINE static inline uint64_t cursor_varint_unbranched(struct cursor *cursor)
{
    struct cursor ahead = *cursor;
    const uint64_t word = cursor_le64(&ahead);
    const uint64_t ends = ~word & 0x8080808080808080;
    if (G_UNLIKELY(ahead.failed || ends == 0))
        return cursor_varint(cursor);
    cursor_bytes(cursor, (unsigned)__builtin_ctzll(ends) / 8 + 1);
    /* Closes the gaps between the groups of 7 bits, then of 14, then of 28. */
    uint64_t bits = word & (ends ^ (ends - 1));
    bits = (bits & 0x007f007f007f007f) | (bits & 0x7f007f007f007f00) >> 1;
    bits = (bits & 0x00003fff00003fff) | (bits & 0x3fff00003fff0000) >> 2;
    return (bits & 0x000000000fffffff) | (bits & 0x0fffffff00000000) >> 4;
}

G_ALWAYS_INLINE static inline int64_t cursor_signed(struct cursor *cursor)
{
    const uint64_t value = cursor_varint_unbranched(cursor);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Reads what put_blob() wrote. The result is NUL-terminated, even after a failure. */
G_ALWAYS_INLINE static inline struct bytes cursor_blob(struct cursor *cursor)
{
    const struct bytes blob = cursor_bytes(cursor, cursor_varint(cursor));
    if (cursor_u8(cursor) != 0)
        cursor_fail(cursor);
    return cursor->failed ? (struct bytes){ (const uint8_t *)"", 0 } : blob;
}
