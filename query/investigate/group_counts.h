/* Counts records by the values of some of their fields, in bounded memory however many groups there
 * are. A list counts as one value. */
#pragma once

#include "base/bytes.h"
#include "query/filter/facets.h"
#include "query/history.h"

typedef struct group_counts GroupCounts;

/* Borrows the facets, which are its columns. */
struct group_counts *group_counts_new(const struct facets *facets);
void group_counts_free(struct group_counts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupCounts, group_counts_free)

/* Counts the matching records. Groups are then in order: by their hour or day if they have one,
 * then the largest first, ties as first seen. */
MUST_CHECK bool group_counts_scan(struct group_counts *counts, struct history *history,
                                  const struct filter *filter, GError **error);

uint64_t group_counts_size(const struct group_counts *counts);

struct counted_group {
    uint64_t count;
    int64_t bucket; /* the start of its hour or day; 0 without one */
    const struct facets *facets;
    struct bytes key;
};

/* The group is valid only during the call. False ends the visit. */
typedef bool group_counts_visitor(const struct counted_group *group, void *context);

/* Visits the first `limit` groups. It may be called again. */
MUST_CHECK bool group_counts_visit(struct group_counts *counts, uint64_t limit,
                                   group_counts_visitor *visit, void *context, GError **error);

/* False if the group's records lack the field. An entry of attrs is a string. */
bool counted_group_value(const struct counted_group *group, size_t column, struct value *value);
