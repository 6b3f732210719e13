/* Backup and restore. A backup is itself a complete log, so restoring is the same copy in the other
 * direction. The destination must be absent or empty, or hold such a copy that did not finish. Only
 * its owner can read the copy, and it becomes a log only once it has been verified. */
#pragma once

#include "store/proof/verify.h"

/* The log may be in use. */
MUST_CHECK bool store_backup(struct store *store, const char *destination,
                             struct verification *result, GError **error);

/* May write to the verified copy, in its temporary folder. */
typedef bool restore_step(const char *copy, void *context, GError **error);

/* It refuses while a process still has a log at `destination` open to write or to forward. */
MUST_CHECK bool store_restore(struct store *backup, const char *destination, restore_step *step,
                              void *context, struct verification *result, GError **error);
