/* Picks a block's rows from the few columns that a selection names, and decodes the rest only if a
 * row is left. Threads may sieve one snapshot at once, each with a sieve of its own. */
#pragma once

#include "store/store_internal.h"

struct block_filter {
    struct block *block; /* the caller's */
    size_t count;
    uint16_t rows[BLOCK_RECORDS];
    struct merged {
        uint16_t count, last_row;
    } merged[BLOCK_RECORDS]; /* in step with `rows`, if the selection takes lookalikes */
};

MUST_CHECK bool block_filter_apply(struct block_filter *filter, const struct snapshot *snapshot,
                                   const struct selection *selection, uint64_t number,
                                   GError **error);
