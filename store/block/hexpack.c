#include "store/block/hexpack.h"

enum {
    MARK = 0xff,
    RUN_MIN_PAIRS = 2,
    RUN_MAX_PAIRS = 255,
    SAMPLE_BYTES = 1024,
};

/* A table, because a branch on random digits is mispredicted half the time. */
static const uint8_t digit_plus_one[256] = {
    ['0'] = 1, ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9, ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
};

static size_t pairs_at(struct bytes stream, size_t start)
{
    const size_t limit = MIN(stream.size - start, (size_t)2 * RUN_MAX_PAIRS);
    size_t digits = 0;
    while (digits < limit && digit_plus_one[stream.at[start + digits]])
        digits++;
    return digits / 2;
}

bool hex_is_dense(struct bytes stream)
{
    const struct bytes sample = { stream.at, MIN(stream.size, SAMPLE_BYTES) };
    size_t in_runs = 0;
    for (size_t at = 0; at < sample.size; at++) {
        const size_t pairs = pairs_at(sample, at);
        /* Short runs are mostly decimal counters and dates, which zstd does better on. */
        in_runs += pairs >= 4 ? 2 * pairs : 0;
        at += 2 * pairs;
    }
    return stream.size >= SAMPLE_BYTES && 3 * in_runs >= sample.size;
}

void hex_pack(struct bytes stream, GString *skeleton, GString *packed)
{
    g_string_truncate(skeleton, 0);
    g_string_truncate(packed, 0);
    for (size_t at = 0; at < stream.size;) {
        const size_t pairs = pairs_at(stream, at);
        if (pairs < RUN_MIN_PAIRS) {
            put_u8(skeleton, stream.at[at]);
            if (stream.at[at++] == MARK)
                put_u8(skeleton, 0);
            continue;
        }
        put_u8(skeleton, MARK);
        put_u8(skeleton, (uint8_t)pairs);
        char *out = put_space(packed, pairs);
        for (size_t i = 0; i < pairs; i++, at += 2)
            out[i] = (char)((digit_plus_one[stream.at[at]] - 1) << 4 |
                            (digit_plus_one[stream.at[at + 1]] - 1));
    }
}

static bool append_unpacked(struct bytes skeleton, struct bytes packed, GString *stream)
{
    struct cursor skeleton_in = cursor_over(skeleton);
    struct cursor digits = cursor_over(packed);
    char *out = put_space(stream, skeleton.size + 2 * packed.size);
    while (skeleton_in.left > 0) {
        const uint8_t byte = cursor_u8(&skeleton_in);
        const uint8_t pairs = byte == MARK ? cursor_u8(&skeleton_in) : 0;
        if (pairs == 0) {
            *out++ = (char)byte;
        } else {
            const struct bytes run = cursor_bytes(&digits, pairs);
            out = emit_hex(out, run.at, run.size);
        }
    }
    put_end(stream, out);
    return cursor_finished(&skeleton_in) && cursor_finished(&digits);
}

bool hex_unpack(struct bytes skeleton, struct bytes packed, GString *stream)
{
    return append_unpacked(skeleton, packed, g_string_truncate(stream, 0));
}

/* The size of the text that the skeleton starts with, and in `*pairs` that of its packed part. It
 * is too large if the text has no end. */
static size_t measure_text(struct bytes skeleton, size_t *pairs)
{
    size_t at = 0;
    size_t sum = 0;
    while (at + 1 < skeleton.size && skeleton.at[at] != 0)
        if (skeleton.at[at++] == MARK)
            sum += skeleton.at[at++];
    *pairs = sum;
    return at + 1;
}

bool hex_unpack_some(struct bytes skeleton, struct bytes packed, const bool *wanted, size_t count,
                     GString *stream)
{
    struct cursor skeleton_in = cursor_over(skeleton);
    struct cursor digits = cursor_over(packed);
    g_string_truncate(stream, 0);
    for (size_t i = 0; i < count; i++) {
        size_t pairs = 0;
        const size_t size =
            measure_text((struct bytes){ skeleton_in.at, skeleton_in.left }, &pairs);
        const struct bytes text = cursor_bytes(&skeleton_in, size);
        const struct bytes runs = cursor_bytes(&digits, pairs);
        if (wanted[i] && !append_unpacked(text, runs, stream))
            return false;
    }
    return !skeleton_in.failed && !digits.failed;
}
