/* Who held one credential at each moment. */
#pragma once

#include "event/event.h"

/* Any of these may be NULL. */
struct holder {
    const char *tenant, *task, *principal;
    bool has_expired; /* set by lease_index_holder(), where no lease is valid any more */
};

/* What one credential event says. Without `expires` it ends at INT64_MAX. */
struct lease {
    int64_t start, end;
    struct holder holder;
};

struct lease_index;

/* Reorders the leases. The index lives in the arena, and borrows their strings. */
const struct lease_index *lease_index_new(struct lease *leases, size_t count, struct arena *arena);

/* The holder according to the leases valid at that time, else to the latest earlier one; empty if
 * they disagree. With a tenant, other tenants' leases are ignored. It takes logarithmic time. */
struct holder lease_index_holder(const struct lease_index *index, const char *tenant, int64_t time);
