/* Ordered pairs in a SQLite table, a few dozen to a compressed and checksummed row: a sheaf.
 * Results are SQLite's codes, and whatever is not as it was written is SQLITE_CORRUPT. */
#pragma once

#include "base/sorter.h"

#include <sqlite3.h>

/* `key` is that of the sheaf's first pair. */
#define PAGE_COLUMNS "(key BLOB UNIQUE, row BLOB, checksum INTEGER)"

struct catalog_pages;

/* Borrows both. The table need not exist until it is used. */
struct catalog_pages *catalog_pages_new(sqlite3 *database, const char *table);
void catalog_pages_free(struct catalog_pages *pages);

/* Lend the first pair whose key is not below `from`, and then each next one, until the next call.
 * They give SQLITE_ROW, or SQLITE_DONE at the end. */
MUST_CHECK int catalog_pages_seek(struct catalog_pages *pages, struct bytes from,
                                  struct pair *pair);
MUST_CHECK int catalog_pages_next(struct catalog_pages *pages, struct pair *pair);

/* Ends a reading, as must be done before the transaction ends. */
void catalog_pages_end_read(struct catalog_pages *pages);

/* Adds the sorter's pairs, whose keys are distinct, in place of any with the same keys. The caller
 * checks the sorter. */
MUST_CHECK int catalog_pages_merge(struct catalog_pages *pages, struct sorter *sorter);
