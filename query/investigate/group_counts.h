/* Counts records by the values of some of their fields, in bounded memory however many groups there
 * are. A list counts as one value. */
#pragma once

#include "base/bytes.h"
#include "query/filter/facets.h"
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

uint64_t tally_groups(const struct tally *tally);

struct tally_group {
    uint64_t count;
    int64_t bucket; /* the start of its hour or day; 0 without one */
    const struct facets *facets;
    struct bytes key;
};

/* The group is lent for the call. False ends the visit. */
typedef bool tally_visitor(const struct tally_group *group, void *context);

/* Visits the first `limit` groups. It may be called again. */
MUST_CHECK bool tally_visit(struct tally *tally, uint64_t limit, tally_visitor *visit,
                            void *context, GError **error);

/* False if the group's records lack the field. An entry of attrs is a text. */
bool tally_value(const struct tally_group *group, size_t column, struct value *value);
