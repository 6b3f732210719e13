/* Places and releases holds, in the format that holds.h describes. Each takes the lock on the log's
 * admin records, so a hold cannot appear while a removal is being planned. */
#pragma once

#include "query/author.h"
#include "query/filter/filter.h"

struct hold_request {
    const char *principal, *task; /* as typed; at most one of them */
    struct period period;         /* ALL_TIME where it has no bounds */
    struct author author;
};

/* A mistyped name would protect nothing, and nobody could tell from its digest. So if no record has
 * the principal or task, `unknown_name` is set to it, for the caller to warn of and free. */
MUST_CHECK bool hold_place(const char *folder, const struct hold_request *request, uint64_t *id,
                           char **unknown_name, GError **error);

/* `typed_id` must be that of a hold in force, or it is ERROR_USAGE. */
MUST_CHECK bool hold_release(const char *folder, const char *typed_id, const struct author *author,
                             uint64_t *id, GError **error);
