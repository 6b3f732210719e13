/* Applies a selection to one block. It decodes the few columns that the selection tests, and the
 * other columns only if some row matches. Several threads may filter one snapshot at once, each
 * with its own block_filter. */
#pragma once

#include "store/store_internal.h"

struct block_filter {
    struct block *block; /* the caller's */
    size_t count;
    uint16_t rows[BLOCK_RECORDS];
    struct merged {
        uint16_t count, last_row;
    } merged[BLOCK_RECORDS]; /* parallel to `rows`, if the selection asks for row groups */
};

MUST_CHECK bool block_filter_apply(struct block_filter *filter, const struct snapshot *snapshot,
                                   const struct selection *selection, uint64_t number,
                                   GError **error);
