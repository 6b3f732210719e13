/* Stores the `seq` counters (counters.h) in the catalog: one row for each, rewritten
 * when it changes. `covered` is how many records the file's rows account for. */
#pragma once

#include "store/catalog/catalog_db.h"
#include "store/catalog/catalog_rows.h"
#include "store/catalog/counters.h"
#include "store/snapshot.h"

/* The counters as of the snapshot, whether the file is behind it or ahead. The caller frees the
 * result. */
MUST_CHECK struct counters *catalog_counters_read(struct catalog_db *db, struct snapshot *snapshot,
                                                  uint64_t covered, GError **error);

/* Visits the rows that the catalog should have when it covers the records below `end`. */
MUST_CHECK bool catalog_counters_rows(struct snapshot *snapshot, uint64_t end, row_visitor *visit,
                                      void *context, GError **error);

/* Brings the rows up to the snapshot, in the open write transaction. */
MUST_CHECK bool catalog_counters_update(struct catalog_db *db, struct snapshot *snapshot,
                                        uint64_t covered, GError **error);
