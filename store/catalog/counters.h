/* A compact summary of the `seq` numbers seen from each event source, as ranges of consecutive
 * numbers. The result does not depend on the order of arrival. Nothing here knows where records are
 * stored.
 *
 * An event numbered 0 or 1 may mean that the source restarted. The times of such events cut a
 * source's history into epochs, and no range crosses from one epoch into another:
 *
 *     epoch  0     1     2     3     4
 *         -------- | --------- | --------> time        | is the exact time of such an event */
#pragma once

#include "base/error.h"
#include "store/catalog/named_counters.h"

/* The counter of one event source in one tenant. The model's events are not counted. A token that
 * was not made for the source only claims to speak for it, and has a counter of its own. */
struct counter {
    const char *source, *tenant; /* the tenant may be NULL */
    const char *claimant;        /* that token's name, or NULL for the source's own counter */
    GPtrArray *claims;           /* of the source's own: the claimants' counters, or NULL */
    uint16_t components;         /* bit n for component n */
    uint64_t events;
    GArray *ranges; /* of struct seq_range, by epoch and then by number */
};

typedef struct counters Counters;

struct counters *counters_new(void);
void counters_free(struct counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

size_t counters_size(const struct counters *counters);
const struct counter *counters_at(const struct counters *counters, size_t position);

/* An event that names its counter is counted only there. They last as long as `counters`. */
struct named_counters *counters_named(const struct counters *counters);

/* Drops the counters of other tenants, and those of none. */
void counters_keep_tenant(struct counters *counters, const char *tenant);

/* Makes counters that cover the records below `first` cover those below `end`. A source is read
 * again from the beginning if a late restart falls inside one of its ranges, or if it was restored
 * with records from `end` on. */
MUST_CHECK bool counters_update(struct counters *counters, log_scanner *scan, void *log,
                                uint64_t first, uint64_t end, GError **error);

/* Appends a counter's key and row. False, with nothing appended, if it is unchanged since it was
 * restored. */
bool counters_save(const struct counters *counters, size_t position, GString *key, GString *row);

/* False if that is not what counters_save() wrote. */
MUST_CHECK bool counters_restore(struct counters *counters, struct bytes key, struct bytes row);

/* The ranges of several counters as if they were one's. The caller unrefs the array. */
GArray *counters_join_ranges(const struct counter *const *counters, size_t count);
