/* One field of one block. In memory every column is a dictionary and a code for each row, so that a
 * condition is tested once for each distinct value. */
#pragma once

#include "store/db/layout.h"

struct column {
    uint16_t codes[BLOCK_RECORDS]; /* 0 where the field is absent */
    uint16_t last_code;
    struct value values[BLOCK_RECORDS + 1]; /* by code */
    GString *texts;                         /* what decoded values point into */
};

struct column *column_new(void);
void column_free(struct column *column);

/* Compressors and buffers that are worth keeping between columns. Belongs to one thread. */
struct column_codec *column_codec_new(void);
void column_codec_free(struct column_codec *codec);

/* On entry each row that has the field has a code of its own, in ascending order. Encoding gives
 * equal strings one code, so that `values` then lists the distinct ones. */
void column_encode(struct column_codec *codec, enum field_id id, struct column *column, size_t rows,
                   GString *out);

/* False if the bytes are malformed. */
MUST_CHECK bool column_decode(struct column_codec *codec, enum field_id id, struct bytes bytes,
                              size_t rows, struct column *column);

/* Some rows of a block, in ascending order. */
struct row_list {
    const uint16_t *rows;
    size_t count;
};

/* As column_decode(), but the codes and values of other rows may be left unset, and their bytes
 * unchecked. That is several times faster for a few rows. */
MUST_CHECK bool column_decode_rows(struct column_codec *codec, enum field_id id, struct bytes bytes,
                                   size_t rows, struct row_list wanted, struct column *column);
