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

/* `carried->folder` stays NULL if no log was taken from. The paths of other copies of the log are
 * added to `passed_over`. A backup that does not verify is ERROR_DAMAGED. If it is not sure which
 * log is replaced, that is ERROR_USAGE, and nothing is written. */
MUST_CHECK bool restore_backup(const struct restore_request *request, struct verification *result,
                               struct carried *carried, GPtrArray *passed_over, GError **error);
