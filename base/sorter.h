/* Sorts any number of pairs in bounded memory, through a scratch file. Where none can be written,
 * they stay in memory. One thread at a time. */
#pragma once

#include "base/error.h"
#include "base/pair.h"

enum {
    SORTER_BYTES = 16 << 20
};

typedef struct sorter Sorter;

/* It turns to the disk once it holds about `budget` bytes, usually SORTER_BYTES. */
struct sorter *sorter_new(size_t budget);
void sorter_free(struct sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

/* Copies the pair. Not once reading has begun. */
void sorter_add(struct sorter *sorter, struct pair pair);

/* Lends the next pair until the next call: by key, and equal keys as they were added. False at the
 * end and after a failure, which sorter_check() tells apart. */
MUST_CHECK bool sorter_next(struct sorter *sorter, struct pair *pair);
MUST_CHECK bool sorter_check(const struct sorter *sorter, GError **error);

/* The next pair is the first again. */
void sorter_rewind(struct sorter *sorter);
