/* Splits an event source's counter into sequences, one for each restart of its numbering, and finds
 * the numbers that are missing from each. */
#pragma once

#include "store/catalog/counters.h"

struct seq_gap {
    int64_t first, last; /* the missing numbers */
    int64_t time, until; /* of the events on either side */
};

struct numbering {
    uint64_t sequences;
    uint64_t missing;
    uint64_t repeated; /* events whose number their sequence had already used */
};

/* Appends a struct seq_gap for each run of missing numbers to `seq_gaps`, unless that is NULL. The
 * counter is a source's own. A claimant's numbers fill no hole in it, nor in another claimant's. */
struct numbering seq_gaps_find(const struct counter *counter, GArray *seq_gaps);

/* The same for a named counter, which is one sequence. Pruned and erased numbers are not missing.
 */
struct numbering seq_gaps_find_named(const struct named_counter *counter, GArray *seq_gaps);
