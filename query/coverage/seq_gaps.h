/* Reads a source's counter as one or more lives, and finds the numbers that each lacks. */
#pragma once

#include "store/catalog/counters.h"

struct seq_gap {
    int64_t first, last; /* the missing numbers */
    int64_t time, until; /* of the events on either side */
};

struct numbering {
    uint64_t lives;
    uint64_t missing;
    uint64_t repeated; /* events whose number their life had already used */
};

/* Appends a struct seq_gap for each to `holes`, unless that is NULL. */
struct numbering seq_gaps_find(const struct counter *counter, GArray *seq_gaps);
