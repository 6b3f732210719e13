/* The log.admin records. Each gives the new state of one item (admin_state.h). They are written by
 * comparing the files with the latest records, so an edit by hand, or a change that could not be
 * recorded when it was made, is recorded by the next caller. Any thread may call. */
#pragma once

#include "collector/config.h"
#include "store/db/folder.h"
#include "store/store.h"

/* Each item's latest state on record, as a new object. */
MUST_CHECK json_t *admin_recorded(struct store *store, GError **error);

/* The operations that are yet to be recorded, such as "token.revoke", as a new array. The store may
 * be open for reading. */
MUST_CHECK json_t *admin_unrecorded(struct store *store, GError **error);

/* Records what has changed in the files. One that cannot be read does not hold up the others. */
MUST_CHECK bool admin_record_changes(struct store *store, GError **error);

/* The same for a log that this process does not have open. It leaves alone a backup, a log that it
 * cannot open, and one that a record would tie to a digest key which may be wrong. */
MUST_CHECK bool admin_record_changes_in(const char *folder, GError **error);

/* Records the configuration that `serve` has loaded, unless it is the same as last time. */
MUST_CHECK bool admin_record_load(struct store *store, const struct config *loaded, GError **error);

/* Keeps others from recording. Unlike store_lock_admin_records(), it is not held during a prune. */
MUST_CHECK struct file_lock *admin_records_lock(const char *folder, bool wait, GError **error);

enum admin_cause {
    ADMIN_NOTICED, /* nothing shows who made the change, or when */
    ADMIN_COMMAND, /* this process made it */
};

/* With that lock held: records that the tokens are these entries. */
MUST_CHECK bool admin_record_tokens(struct store *store, const json_t *entries,
                                    enum admin_cause cause, GError **error);
