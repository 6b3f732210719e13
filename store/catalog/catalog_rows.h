/* What the catalog's file should hold, worked out from the records. */
#pragma once

#include "store/catalog/catalog.h"
#include "store/catalog/catalog_db.h"

/* Starts the key of a row that says that some start has a field. It is no `enum catalog_section`.
 */
#define START_FIELD_MARK 0xfe

#define NO_SINGLE_RECORD UINT64_MAX

/* `index` is that of the row's record, or NO_SINGLE_RECORD. */
typedef void row_visitor(uint64_t index, struct bytes key, struct bytes row, void *context);

/* The visitor that adds a row to shelves. */
row_visitor catalog_shelve_row;

/* Visits the rows of the records from `first` to `end`, counters and settled ranges apart. */
MUST_CHECK bool catalog_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                             row_visitor *visit, void *context, GError **error);

/* The mark of a file that covers the first `size` records, of which there is at least one. */
MUST_CHECK bool catalog_mark_at(struct snapshot *snapshot, uint64_t size,
                                struct coverage_mark *mark, GError **error);

/* The field that names a shelf's records. The journal's go by the name of their kind. */
enum field_id catalog_name_field(enum catalog_section section);

/* Appends what the keys of a shelf, or of one name on it, start with. */
void catalog_put_prefix(GString *key, enum catalog_section section, const char *name);
