/* An external merge sort of key-value pairs, in bounded memory. If no temporary file can be
 * written, the pairs stay in memory. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "base/pair.h"

enum {
    SORTER_BYTES = 16 << 20
};

typedef struct sorter Sorter;

/* Spills to disk once it holds about `budget` bytes, usually SORTER_BYTES. */
struct sorter *sorter_new(size_t budget);
void sorter_free(struct sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

/* Copies the pair. Must not be called after sorter_next(). */
void sorter_add(struct sorter *sorter, struct pair pair);

/* Gets the next pair, which is valid until the next call. Pairs come in key order, and equal keys
 * in the order they were added. False at the end and after a failure, which sorter_check() tells
 * apart. */
MUST_CHECK bool sorter_next(struct sorter *sorter, struct pair *pair);
MUST_CHECK bool sorter_check(const struct sorter *sorter, GError **error);

/* Restarts reading from the first pair. */
void sorter_rewind(struct sorter *sorter);
