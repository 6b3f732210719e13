/* Shared by the decoders of a whole column (column.c) and of a few rows (column_rows.c). */
#pragma once

#include "store/block/column.h"

#include <zstd.h>

enum {
    MARK_NEW = 1
};

struct column_codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    GString *first, *second, *plain, *frame;
};

/* Inflates the next stream into `stream`. Bad bytes fail the cursor. */
struct bytes column_take_stream(struct column_codec *codec, struct cursor *in, GString *stream);

/* The same for a plane, which is a stream with one byte for each row. NULL after a failure. */
const uint8_t *column_take_plane(struct column_codec *codec, struct cursor *in, GString *stream,
                                 size_t rows);

struct number_reader {
    const uint8_t *plane; /* nonzero for each row that has a number; NULL after a failure */
    struct cursor numbers;
    uint64_t scale;
    uint64_t last; /* unsigned, so that bad bytes wrap round and do not overflow */
    bool delta;
};

static inline struct number_reader column_take_numbers(struct column_codec *codec,
                                                       struct cursor *in, size_t rows)
{
    struct number_reader reader = { .plane = column_take_plane(codec, in, codec->first, rows) };
    if (!reader.plane)
        return reader;
    reader.scale = cursor_varint(in);
    reader.delta = cursor_u8(in) != 0;
    reader.numbers = cursor_over(column_take_stream(codec, in, codec->plain));
    return reader;
}

static inline int64_t number_reader_next(struct number_reader *reader)
{
    reader->last = (reader->delta ? reader->last : 0) + (uint64_t)cursor_signed(&reader->numbers);
    return (int64_t)(reader->last * reader->scale);
}
