/* Who held one credential at each moment. */
#pragma once

#include "event/event.h"

/* Any of these may be NULL. */
struct holder {
    const char *tenant, *task, *principal;
};

/* What one credential event says. Without `expires` it ends at INT64_MAX. */
struct lease {
    int64_t start, end;
    struct holder holder;
};

struct lease_book;

/* Reorders the leases. The book lives in the arena, and borrows their texts. */
const struct lease_book *lease_book_new(struct lease *leases, size_t count, struct arena *arena);

/* What the leases valid at that time say, else the latest earlier one; nothing if they disagree.
 * With a tenant, those of other tenants are left out. It takes logarithmic time. */
struct holder lease_book_holder(const struct lease_book *book, const char *tenant, int64_t time);
