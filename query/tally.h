/* Counts records by the values of some of their fields. A list counts as one value. */
#pragma once

#include "query/facets.h"
#include "query/history.h"

typedef struct tally Tally;

/* Borrows the facets, which are its columns. */
struct tally *tally_new(const struct facets *facets);
void tally_free(struct tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* Counts the matching records. Groups are then in order: by their hour or day if they have one,
 * then the largest first, ties as first seen. */
MUST_CHECK bool tally_scan(struct tally *tally, struct history *history,
                           const struct filter *filter, GError **error);

size_t tally_groups(const struct tally *tally);
uint64_t tally_count(const struct tally *tally, size_t group);

/* The start of the group's hour or day; 0 without one. */
int64_t tally_bucket(const struct tally *tally, size_t group);

/* False if the group's records lack the field. An entry of attrs is a text. */
bool tally_value(const struct tally *tally, size_t group, size_t column, struct value *value);
