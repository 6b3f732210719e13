/* The part of counters.h for the counters that events name (COUNTER_ATTR), as a harness's do. Such
 * a counter never restarts. It is one sequence, whichever tokens deliver its events, and so under
 * whichever source and tenant they are stored.
 *
 * The document of a log.prune or log.erase record lists the numbers that it removed, which are not
 * lost:
 *
 *     "numbers": [[COUNTER, FIRST, LAST], [COUNTER, FIRST, LAST, CLAIMANT], ...] */
#pragma once

#include "store/catalog/seq_range.h"
#include "store/selection.h"

#define REMOVED_NUMBERS_KEY "numbers"

struct counter_origin {
    const char *source, *tenant; /* the tenant may be NULL */
};

struct named_counter {
    const char *name;
    const char *claimant; /* as in struct counter: each has a counter of its own */
    GArray *origins;      /* of struct counter_origin, sorted; empty if it has no events left */
    uint16_t components;  /* bit n for component n */
    uint64_t events;
    GArray *ranges, *removed; /* of struct seq_range, joined; the removed ones have no times */
};

/* The name of the token that only claims to speak for the record's source, or NULL. */
const char *counter_claimant(const struct event *record);

struct named_counters;

struct named_counters *named_counters_new(void);
void named_counters_free(struct named_counters *counters);

size_t named_counters_size(const struct named_counters *counters);
const struct named_counter *named_counters_at(const struct named_counters *counters,
                                              size_t position);

/* The rest serve counters.c, whose functions of the same names they are part of. */

/* For a record with a `seq` and a counter's name, or a log.prune or log.erase record. */
void named_counters_add_number(struct named_counters *counters, const struct event *record);
void named_counters_add_removal(struct named_counters *counters, const struct event *record);

/* Ends a scan. `*sources` is the selection's clause for a second scan, or NULL while there is no
 * need of one. A counter that was restored with records from the selection's end on is emptied, and
 * its sources are added there. A second scan adds only to such counters. */
void named_counters_finish(struct named_counters *counters, struct selection *selection,
                           struct clause **sources);

void named_counters_keep_tenant(struct named_counters *counters, const char *tenant);

void named_counters_key(const struct named_counter *counter, GString *key);
bool named_counters_save(const struct named_counters *counters, size_t position, GString *row);

/* Adds to what the counter has, so it may follow the scan of later records. */
bool named_counters_restore(struct named_counters *counters, struct bytes key, struct bytes row);
