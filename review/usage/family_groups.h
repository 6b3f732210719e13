/* A cohort counted in families: runs that descend from one task are not independent, and count as
 * one. A family is numbered by its first member. */
#pragma once

#include "base/order.h"
#include "review/usage/cohort.h"
#include "review/widen/fisher.h"

struct family_groups {
    const struct cohort *cohort;
    guint *family_of;       /* for each member */
    bool *has_failed;       /* for each family: most of its runs did */
    struct sample families; /* hits are failures */
    uint64_t principals;
    GArray *contents; /* struct tag, sorted: each content hash with each family that read it */
};

/* Borrows the cohort. */
void family_groups_init(struct family_groups *groups, const struct cohort *cohort);
void family_groups_clear(struct family_groups *groups);

/* How many families read this content. */
uint64_t family_groups_readers(const struct family_groups *groups, uint64_t content);

/* A hash, and the member or family that it is of. */
struct tag {
    uint64_t hash;
    guint owner;
};

/* Sorts an array of `struct tag`, and drops repeats. */
void tags_sort_unique(GArray *tags);

/* In an array sorted by compare_uint64(), the end of the group that starts at `start`. */
guint hash_group_end(GArray *sorted, guint start);
