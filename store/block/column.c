/* A column on disk is a few streams, each compressed apart since each has its own statistics:
 *
 *     stream = varint size | varint stored size | a zstd frame, or the bytes if those are equal
 *     enum   = stream(a value for each row; 0 if absent)
 *     number = stream(1 or 0 for each row) | varint scale | u8 delta | stream(signed varints)
 *     text   = stream(low bytes of marks) | stream(high bytes) | u8 packed | dictionary
 *
 * A row's mark is 0 if absent, 1 for the dictionary's next entry, and n + 1 for its entry n, so
 * that a column of unique ids spends nothing on marks. The dictionary is a stream of blobs or, if
 * packed, the two streams of hexpack.h. */
#include "store/block/column_internal.h"

#include "base/hash_table.h"
#include "event/row.h"
#include "store/block/hexpack.h"

enum {
    COMPRESSION_LEVEL = 1,
    STREAM_MAX_BYTES = 1 << 28,
    DICTIONARY_SLOTS = 4 * BLOCK_RECORDS,
};

struct column *column_new(void)
{
    struct column *column = g_new(struct column, 1);
    column->values[0] = (struct value){ 0 };
    column->texts = g_string_new(NULL);
    return column;
}

void column_free(struct column *column)
{
    if (column)
        g_string_free(column->texts, true);
    g_free(column);
}

struct column_codec *column_codec_new(void)
{
    struct column_codec *codec = g_new(struct column_codec, 1);
    *codec = (struct column_codec){
        .compressor = ZSTD_createCCtx(),
        .decompressor = ZSTD_createDCtx(),
        .first = g_string_new(NULL),
        .second = g_string_new(NULL),
        .plain = g_string_new(NULL),
        .frame = g_string_new(NULL),
    };
    if (!codec->compressor || !codec->decompressor)
        g_error("no memory for zstd");
    return codec;
}

void column_codec_free(struct column_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    g_string_free(codec->first, true);
    g_string_free(codec->second, true);
    g_string_free(codec->plain, true);
    g_string_free(codec->frame, true);
    g_free(codec);
}

static void put_stream(struct column_codec *codec, GString *out, struct bytes stream)
{
    GString *frame = g_string_set_size(codec->frame, ZSTD_compressBound(stream.size));
    const size_t size = ZSTD_compressCCtx(codec->compressor, frame->str, frame->len, stream.at,
                                          stream.size, COMPRESSION_LEVEL);
    const bool smaller = !ZSTD_isError(size) && size < stream.size;
    const struct bytes stored = smaller ? bytes_of(g_string_truncate(frame, size)) : stream;
    put_varint(out, stream.size);
    put_varint(out, stored.size);
    put_bytes(out, stored.at, stored.size);
}

struct bytes column_take_stream(struct column_codec *codec, struct cursor *in, GString *stream)
{
    const uint64_t size = cursor_varint(in);
    const struct bytes stored = cursor_bytes(in, cursor_varint(in));
    g_string_truncate(stream, 0);
    if (stored.size == size)
        put_bytes(stream, stored.at, stored.size);
    else if (size > STREAM_MAX_BYTES ||
             ZSTD_decompressDCtx(codec->decompressor, put_space(stream, size), size, stored.at,
                                 stored.size) != size)
        cursor_fail(in);
    return bytes_of(stream);
}

const uint8_t *column_take_plane(struct column_codec *codec, struct cursor *in, GString *stream,
                                 size_t rows)
{
    const struct bytes plane = column_take_stream(codec, in, stream);
    return !in->failed && plane.size == rows ? plane.at : NULL;
}

static void encode_choices(struct column_codec *codec, const struct column *column, size_t rows,
                           GString *out)
{
    uint8_t plane[BLOCK_RECORDS];
    for (size_t row = 0; row < rows; row++)
        plane[row] = column->codes[row] ? (uint8_t)column->values[column->codes[row]].number : 0;
    put_stream(codec, out, (struct bytes){ plane, rows });
}

static bool decode_choices(struct column_codec *codec, enum field_id id, struct cursor *in,
                           size_t rows, struct column *column)
{
    const uint8_t *plane = column_take_plane(codec, in, codec->first, rows);
    if (!plane)
        return false;
    column->last_code = fields[id].choice_count;
    for (uint16_t code = 1; code <= column->last_code; code++)
        column->values[code] = (struct value){ .number = code };
    uint8_t highest = 0;
    for (size_t row = 0; row < rows; row++) {
        column->codes[row] = plane[row];
        highest = MAX(highest, plane[row]);
    }
    return highest <= column->last_code;
}

/* Many clocks tick in seconds or milliseconds. */
static int64_t common_scale(const struct column *column)
{
    int64_t scale = G_USEC_PER_SEC;
    for (size_t code = 1; code <= column->last_code && scale > 1; code++)
        while (column->values[code].number % scale != 0)
            scale /= 1000;
    return scale;
}

static void encode_numbers(struct column_codec *codec, enum field_id id,
                           const struct column *column, size_t rows, GString *out)
{
    uint8_t plane[BLOCK_RECORDS];
    for (size_t row = 0; row < rows; row++)
        plane[row] = column->codes[row] != 0;
    put_stream(codec, out, (struct bytes){ plane, rows });

    const int64_t scale = common_scale(column);
    const bool delta = fields[id].type == TYPE_TIME || id == FIELD_SEQ;
    GString *numbers = g_string_truncate(codec->plain, 0);
    int64_t previous = 0;
    for (size_t code = 1; code <= column->last_code; code++) {
        const int64_t number = column->values[code].number / scale;
        put_signed(numbers, number - previous);
        previous = delta ? number : 0;
    }
    put_varint(out, (uint64_t)scale);
    put_u8(out, delta);
    put_stream(codec, out, bytes_of(numbers));
}

static bool decode_numbers(struct column_codec *codec, struct cursor *in, size_t rows,
                           struct column *column)
{
    struct number_reader reader = column_take_numbers(codec, in, rows);
    const uint8_t *plane = reader.plane;
    if (!plane)
        return false;
    unsigned count = 0;
    for (size_t row = 0; row < rows; row++) {
        const unsigned is_present = plane[row] != 0;
        count += is_present;
        column->codes[row] = (uint16_t)(count * is_present);
    }
    column->last_code = (uint16_t)count;
    for (size_t code = 1; code <= count; code++)
        column->values[code] = (struct value){ .number = number_reader_next(&reader) };
    return cursor_finished(&reader.numbers);
}

/* The code of a string, which is `last_code` raised by one if the text is new. */
static uint16_t intern(uint16_t slots[DICTIONARY_SLOTS], enum field_id id, struct column *column,
                       struct value text)
{
    size_t slot = secret_hash(text.text, text.size) % DICTIONARY_SLOTS;
    while (slots[slot] && !value_equal(id, column->values[slots[slot]], text))
        slot = (slot + 1) % DICTIONARY_SLOTS;
    if (!slots[slot]) {
        slots[slot] = ++column->last_code;
        column->values[column->last_code] = text;
    }
    return slots[slot];
}

static void encode_dictionary(struct column_codec *codec, const struct column *column, GString *out)
{
    GString *blobs = g_string_truncate(codec->plain, 0);
    for (size_t code = 1; code <= column->last_code; code++)
        put_blob(blobs, column->values[code].text, column->values[code].size);
    const bool packed = hex_is_dense(bytes_of(blobs));
    put_u8(out, packed);
    if (packed) {
        hex_pack(bytes_of(blobs), codec->first, codec->second);
        put_stream(codec, out, bytes_of(codec->first));
        put_stream(codec, out, bytes_of(codec->second));
    } else {
        put_stream(codec, out, bytes_of(blobs));
    }
}

static void encode_texts(struct column_codec *codec, enum field_id id, struct column *column,
                         size_t rows, GString *out)
{
    uint16_t slots[DICTIONARY_SLOTS] = { 0 };
    uint8_t low[BLOCK_RECORDS];
    uint8_t high[BLOCK_RECORDS];
    column->last_code = 0;
    for (size_t row = 0; row < rows; row++) {
        unsigned mark = 0;
        if (column->codes[row]) {
            const uint16_t known = column->last_code;
            column->codes[row] = intern(slots, id, column, column->values[column->codes[row]]);
            mark = column->codes[row] > known ? MARK_NEW : column->codes[row] + 1U;
        }
        low[row] = (uint8_t)mark;
        high[row] = (uint8_t)(mark >> 8);
    }
    put_stream(codec, out, (struct bytes){ low, rows });
    put_stream(codec, out, (struct bytes){ high, rows });
    encode_dictionary(codec, column, out);
}

static bool decode_dictionary(struct column_codec *codec, enum field_id id, struct cursor *in,
                              struct column *column)
{
    if (cursor_u8(in)) {
        const struct bytes skeleton = column_take_stream(codec, in, codec->first);
        const struct bytes packed = column_take_stream(codec, in, codec->second);
        if (in->failed || !hex_unpack(skeleton, packed, column->texts))
            return false;
    } else {
        column_take_stream(codec, in, column->texts);
    }
    struct cursor blobs = cursor_over(bytes_of(column->texts));
    for (size_t code = 1; code <= column->last_code; code++) {
        const struct bytes blob = cursor_blob(&blobs);
        column->values[code] = (struct value){ .text = (const char *)blob.at, .size = blob.size };
        if (!value_is_well_formed(id, column->values[code]))
            return false;
    }
    return cursor_finished(&blobs);
}

/* Branch-free, since a branch on a mark is often mispredicted. False if a mark is out of range. */
static bool decode_marks(const uint8_t *low, const uint8_t *high, size_t rows,
                         struct column *column)
{
    uint16_t *codes = column->codes;
    for (size_t row = 0; row < rows; row++)
        codes[row] = (uint16_t)(low[row] | high[row] << 8);
    int entries = 0;
    int margins = 0; /* negative if any one is */
    for (size_t row = 0; row < rows; row++) {
        const int is_new = codes[row] == MARK_NEW;
        entries += is_new;
        const int code = codes[row] - (codes[row] != 0) + (entries & -is_new);
        codes[row] = (uint16_t)code;
        margins |= entries - code;
    }
    column->last_code = (uint16_t)entries;
    return margins >= 0;
}

static bool decode_texts(struct column_codec *codec, enum field_id id, struct cursor *in,
                         size_t rows, struct column *column)
{
    const uint8_t *low = column_take_plane(codec, in, codec->first, rows);
    const uint8_t *high = column_take_plane(codec, in, codec->second, rows);
    if (!low || !high)
        return false;
    return decode_marks(low, high, rows, column) && decode_dictionary(codec, id, in, column);
}

void column_encode(struct column_codec *codec, enum field_id id, struct column *column, size_t rows,
                   GString *out)
{
    if (fields[id].type == TYPE_ENUM)
        encode_choices(codec, column, rows, out);
    else if (field_is_number(id))
        encode_numbers(codec, id, column, rows, out);
    else
        encode_texts(codec, id, column, rows, out);
}

bool column_decode(struct column_codec *codec, enum field_id id, struct bytes bytes, size_t rows,
                   struct column *column)
{
    struct cursor in = cursor_over(bytes);
    bool decoded = false;
    if (fields[id].type == TYPE_ENUM)
        decoded = decode_choices(codec, id, &in, rows, column);
    else if (field_is_number(id))
        decoded = decode_numbers(codec, &in, rows, column);
    else
        decoded = decode_texts(codec, id, &in, rows, column);
    return decoded && cursor_finished(&in);
}
