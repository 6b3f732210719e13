/* Records, printed as they are found. */
#pragma once

#include "base/json/json.h"
#include "query/attribution/reattribution.h"
#include "query/filter/facets.h"
#include "query/history.h"
#include "report/output.h"

enum layout {
    LAYOUT_TABLE,
    LAYOUT_JSON,
    LAYOUT_CSV,
};

typedef struct listing Listing;

/* Borrows the facets. Without any, a table describes each record and JSON holds all of it. CSV
 * needs them, and its headings are printed at once. `stopping` is asked after each record. */
struct listing *listing_new(struct output *out, const struct facets *facets, enum layout layout,
                            uint64_t limit, bool (*stopping)(void));
void listing_free(struct listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* Prints the records that match, for as long as listing_wants_more(). */
MUST_CHECK bool listing_scan(struct listing *listing, struct history *history,
                             const struct filter *filter, GError **error);

/* Adds the earlier records that match only now that more is known about them. Follow it with
 * listing_scan(), which prints the last page of a table. */
MUST_CHECK bool listing_scan_late(struct listing *listing, struct history *history,
                                  const struct filter *filter, struct reattribution_scope scope,
                                  GError **error);

/* False at the limit, after a failed write, and after a request to stop. */
bool listing_wants_more(const struct listing *listing);
uint64_t listing_shown(const struct listing *listing);

/* A facet's value as a cell, not yet escaped. The caller frees it. */
char *facet_cell(const struct output *out, const struct facet *facet, struct value value);
void facet_put_json(json_t *row, const struct facet *facet, struct value value);
