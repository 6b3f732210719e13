/* The minimum retention that binds a log. No flag lowers it: it is the longest that any of the
 * log's configurations sets. */
#pragma once

#include "collector/config.h"
#include "store/store.h"

/* Those are the folder's own file, the one that `serve` last ran with, RESTORED_MINIMUM_FILE, and
 * `given`, which may be NULL. Where serve's file is gone, the minimum on record stands in for it. 0
 * means none. `store` is the log in `folder`, or NULL if this process does not have it open. */
MUST_CHECK bool retention_minimum(const char *folder, struct store *store,
                                  const struct config *given, GTimeSpan *minimum, GError **error);

/* Makes the minimum of the log in `from` bind its restored copy too. Sets `*raised` to it if the
 * copy's was shorter. */
MUST_CHECK bool retention_minimum_carry_over(const char *from, const char *copy, GTimeSpan *raised,
                                             GError **error);
