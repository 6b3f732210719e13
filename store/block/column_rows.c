/* Decodes a few rows of a column, as a look-up needs, without filling in the rest. */
#include "store/block/column_internal.h"

#include "store/block/hexpack.h"

enum {
    SPARSE_SHARE = 8 /* above 1 row in this many, decoding all rows is as fast */
};

/* Gives the wanted rows their codes, and sets those codes in `needed`. Returns the highest code, or
 * -1 if a mark is out of range. */
static int decode_some_marks(const uint8_t *low, const uint8_t *high, struct row_list wanted,
                             struct column *column, bool *needed)
{
    unsigned entries = 0;
    unsigned highest = 0;
    size_t row = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        const size_t chosen = wanted.rows[i];
        for (; row <= chosen; row++)
            entries += (low[row] == MARK_NEW) & (high[row] == 0);
        const unsigned mark = low[chosen] | (unsigned)high[chosen] << 8;
        const unsigned code = mark == MARK_NEW ? entries : mark - (mark != 0);
        if (code > entries)
            return -1;
        column->codes[chosen] = (uint16_t)code;
        needed[code] = true;
        highest = MAX(highest, code);
    }
    return (int)highest;
}

static bool decode_some_entries(struct column_codec *codec, struct cursor *in, const bool *needed,
                                struct column *column)
{
    const bool is_packed = cursor_u8(in) != 0;
    if (is_packed) {
        const struct bytes skeleton = column_take_stream(codec, in, codec->first);
        const struct bytes packed = column_take_stream(codec, in, codec->second);
        if (in->failed ||
            !hex_unpack_some(skeleton, packed, needed + 1, column->last_code, column->texts))
            return false;
    } else {
        column_take_stream(codec, in, column->texts);
    }
    struct cursor blobs = cursor_over(bytes_of(column->texts));
    for (size_t code = 1; code <= column->last_code; code++) {
        if (is_packed && !needed[code])
            continue;
        const struct bytes blob = cursor_blob(&blobs);
        if (needed[code])
            column->values[code] =
                (struct value){ .text = (const char *)blob.at, .size = blob.size };
    }
    return !blobs.failed && !in->failed;
}

static bool decode_some_texts(struct column_codec *codec, struct cursor *in, size_t rows,
                              struct row_list wanted, struct column *column)
{
    const uint8_t *low = column_take_plane(codec, in, codec->first, rows);
    const uint8_t *high = column_take_plane(codec, in, codec->second, rows);
    bool needed[BLOCK_RECORDS + 1] = { false };
    const int highest = low && high ? decode_some_marks(low, high, wanted, column, needed) : -1;
    column->last_code = (uint16_t)MAX(highest, 0);
    return highest == 0 || (highest > 0 && decode_some_entries(codec, in, needed, column));
}

/* Each wanted row that has a number gets the next code. */
static bool decode_some_numbers(struct column_codec *codec, struct cursor *in, size_t rows,
                                struct row_list wanted, struct column *column)
{
    struct number_reader reader = column_take_numbers(codec, in, rows);
    const uint8_t *plane = reader.plane;
    if (!plane)
        return false;
    int64_t number = 0;
    size_t row = 0;
    column->last_code = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        const size_t chosen = wanted.rows[i];
        size_t present = 0;
        for (; row <= chosen; row++)
            present += plane[row] != 0;
        while (present-- > 0)
            number = number_reader_next(&reader);
        column->codes[chosen] = plane[chosen] ? ++column->last_code : 0;
        if (plane[chosen])
            column->values[column->last_code] = (struct value){ .number = number };
    }
    return !in->failed && !reader.numbers.failed;
}

bool column_decode_rows(struct column_codec *codec, enum field_id id, struct bytes bytes,
                        size_t rows, struct row_list wanted, struct column *column)
{
    struct cursor in = cursor_over(bytes);
    const bool is_sparse = wanted.count <= rows / SPARSE_SHARE;
    if (is_sparse && fields[id].type == TYPE_TEXT)
        return decode_some_texts(codec, &in, rows, wanted, column);
    if (is_sparse && (fields[id].type == TYPE_TIME || fields[id].type == TYPE_INTEGER))
        return decode_some_numbers(codec, &in, rows, wanted, column);
    return column_decode(codec, id, bytes, rows, column);
}
