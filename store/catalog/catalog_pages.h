/* Sorted key-value pairs in a SQLite table. Each SQLite row is a page: a few dozen pairs,
 * compressed and checksummed. Functions return SQLite's result codes, with SQLITE_CORRUPT for
 * anything that is not as it was written. */
#pragma once

#include "base/sorter.h"

#include <sqlite3.h>

/* `key` is that of the page's first pair. */
#define PAGE_COLUMNS "(key BLOB UNIQUE, row BLOB, checksum INTEGER)"

struct catalog_pages;

/* Borrows both. The table need not exist until it is used. */
struct catalog_pages *catalog_pages_new(sqlite3 *database, const char *table);
void catalog_pages_free(struct catalog_pages *pages);

/* Get the first pair whose key is not below `from`, and then each following one. The pair is valid
 * until the next call. They return SQLITE_ROW, or SQLITE_DONE at the end. */
MUST_CHECK int catalog_pages_seek(struct catalog_pages *pages, struct bytes from,
                                  struct pair *pair);
MUST_CHECK int catalog_pages_next(struct catalog_pages *pages, struct pair *pair);

/* Ends a read. Call it before the transaction ends. */
void catalog_pages_end_read(struct catalog_pages *pages);

/* Adds the sorter's pairs, whose keys are distinct, in place of any with the same keys. The caller
 * checks the sorter. */
MUST_CHECK int catalog_pages_merge(struct catalog_pages *pages, struct sorter *sorter);
