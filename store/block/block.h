/* Up to BLOCK_RECORDS consecutive records, stored by column so that a reader decodes only the
 * fields that it needs. One `struct block` is reused for block after block, by one thread. */
#pragma once

#include "store/batch.h"
#include "store/block/column.h"
#include "store/removal/tombstone.h"

struct block {
    struct frontier start; /* before the first record; its size is that record's index */
    struct hash end_chain;
    struct salt_key salt_key;
    uint32_t count;
    GString *tombstones;         /* encoded, in order; known to be well formed */
    bool missing[BLOCK_RECORDS]; /* rows covered by a tombstone, which have no fields */
    field_set stored;            /* the fields that some record has */
    field_set loaded;
    struct column *columns[FIELD_COUNT]; /* valid for `loaded` */

    struct column_codec *codec;
    struct {
        struct bytes bytes;
        uint64_t checksum;
    } encoded[FIELD_COUNT];
};

typedef struct block Block;

struct block *block_new(void);
void block_free(struct block *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Block, block_free)

/* Encodes the tail as a block and appends the bytes to `out`. Afterwards every column is loaded,
 * with values that point into the tail. */
void block_encode(struct block *block, const struct head *head, const struct batch *tail,
                  GString *out);

/* As block_encode(), from any rows. The caller has set the block's `start`, `end_chain`, `salt_key`
 * and `tombstones`. */
void block_write(struct block *block, const struct batch *rows, GString *out);

#define SUMMARISED_FIELDS \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_PRINCIPAL))

/* The block must have SUMMARISED_FIELDS loaded. */
struct summary block_summarise(const struct block *block);

enum {
    BLOCK_COUNT_UNKNOWN = BLOCK_RECORDS + 1 /* in a placeholder for a lost summary */
};

/* Reads the header, which must agree with the summary. The bytes are borrowed until the last
 * block_load(); loaded columns are copies. */
MUST_CHECK bool block_open(struct block *block, const struct summary *summary, struct bytes bytes,
                           GError **error);
MUST_CHECK bool block_load(struct block *block, field_set wanted, GError **error);

/* As block_load(), for a caller that reads only these rows until it opens the block again. */
MUST_CHECK bool block_load_rows(struct block *block, field_set wanted, struct row_list rows,
                                GError **error);

/* Fills in `index`, and the wanted fields among those loaded. */
void block_get(const struct block *block, size_t row, field_set wanted, struct event *record);
