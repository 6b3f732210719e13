/* What the catalog's file should hold, worked out from the records. */
#pragma once

#include "store/catalog/catalog.h"
#include "store/catalog/catalog_db.h"

/* The first key byte of a row that records that some task start has a field. It differs from every
 * `enum catalog_section`. */
#define START_FIELD_TAG 0xfe

#define NO_SINGLE_RECORD UINT64_MAX

/* `index` is that of the row's record, or NO_SINGLE_RECORD. */
typedef void row_visitor(uint64_t index, struct bytes key, struct bytes row, void *context);

/* A row_visitor that adds the row to a `struct catalog_db`. */
row_visitor catalog_add_row;

/* Visits the rows of the records from `first` to `end`, except for counters and attributed
 * ranges. */
MUST_CHECK bool catalog_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                             row_visitor *visit, void *context, GError **error);

/* The mark of a file that covers the first `size` records, of which there is at least one. */
MUST_CHECK bool catalog_mark_at(struct snapshot *snapshot, uint64_t size,
                                struct coverage_mark *mark, GError **error);

/* The field that a section's records are keyed by. Not for admin records, which are keyed by the
 * name of their kind. */
enum field_id catalog_name_field(enum catalog_section section);

/* Appends the key prefix of a section, or of one name in it. */
void catalog_put_prefix(GString *key, enum catalog_section section, const char *name);
