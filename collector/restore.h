/* Restores a backup without undoing the erasures, holds, templates, key rotations and revocations
 * of tokens that came after it. They are taken from the log that the backup replaces. */
#pragma once

#include "store/carry_over.h"
#include "store/proof/verify.h"

struct restore_request {
    const char *backup, *destination;
    /* The replaced log's folder. If it is NULL, that log is looked for where the backup was made
     * from, beside that folder, and beside the destination. */
    const char *previous;
    bool as_is; /* carry nothing over */
};

/* Returns a struct carried for each folder of the same log that was found. The caller unrefs the
 * array. A backup that does not verify is ERROR_DAMAGED. */
MUST_CHECK GArray *restore_backup(const struct restore_request *request,
                                  struct verification *result, GError **error);
