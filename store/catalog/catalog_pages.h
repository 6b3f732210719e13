/* Ordered pairs in a SQLite table, a few dozen to a compressed and checksummed row: a sheaf.
 * Results are SQLite's codes, and whatever is not as it was written is SQLITE_CORRUPT. */
#pragma once

#include "base/sorter.h"

#include <sqlite3.h>

/* `key` is that of the sheaf's first pair. */
#define SHEAF_COLUMNS "(key BLOB UNIQUE, row BLOB, checksum INTEGER)"

struct sheaves;

/* Borrows both. The table need not exist until it is used. */
struct sheaves *sheaves_new(sqlite3 *database, const char *table);
void sheaves_free(struct sheaves *sheaves);

/* Lend the first pair whose key is not below `from`, and then each next one, until the next call.
 * They give SQLITE_ROW, or SQLITE_DONE at the end. */
MUST_CHECK int sheaves_seek(struct sheaves *sheaves, struct bytes from, struct pair *pair);
MUST_CHECK int sheaves_next(struct sheaves *sheaves, struct pair *pair);

/* Ends a reading, as must be done before the transaction ends. */
void sheaves_rest(struct sheaves *sheaves);

/* Adds the sorter's pairs, whose keys are distinct, in place of any with the same keys. The caller
 * checks the sorter. */
MUST_CHECK int sheaves_merge(struct sheaves *sheaves, struct sorter *sorter);
