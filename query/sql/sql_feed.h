/* Turns a scan, which pushes rows, into something that SQLite can pull from. The scan runs on a
 * thread of its own, but only while its reader waits, so a history never has two users at once. */
#pragma once

#include "query/sql/sql_table.h"

/* The feed sets the scan's visitor. The strings that the scan's request borrows must outlast the
 * feed. */
MUST_CHECK struct sql_feed *sql_feed_start(const struct sql_scan *scan, GError **error);

/* Stops the scan, wherever it is. */
void sql_feed_free(struct sql_feed *feed);

/* The next rows, which last until the next call. There are none at the end; NULL is a failure. */
MUST_CHECK const GString *sql_feed_next(struct sql_feed *feed, GError **error);
