/* A run of consecutive `seq` numbers. */
#pragma once

#include "base/bytes.h"

struct seq_range {
    int64_t first, last;           /* every number from one to the other was seen */
    int64_t first_time, last_time; /* of those two numbers; if repeated, the latest and earliest */
    int64_t earliest, latest;      /* of all its events */
    uint64_t epoch;                /* see counters.h */
};

/* Orders ranges by their numbers, for qsort(). */
int seq_range_compare(const void *left, const void *right);

/* Extends `range` by `next`, which starts no lower, if they overlap or adjoin. False if not. */
bool seq_range_absorb(struct seq_range *range, const struct seq_range *next);

/* The rest take an array of them. */
GArray *seq_ranges_new(void);

/* Sorts them, and joins those that overlap or adjoin, whatever their epochs. */
void seq_ranges_join(GArray *ranges);

/* Adds one, and joins them now and then, so that the array stays in proportion to the holes.
 * `joined_count` starts at 0, and is kept for the next call. */
void seq_ranges_add(GArray *ranges, const struct seq_range *range, guint *joined_count);

void put_seq_range(GString *out, const struct seq_range *range);
struct seq_range cursor_seq_range(struct cursor *in);
