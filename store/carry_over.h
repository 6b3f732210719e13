/* A restore must not undo an erasure, hold, template or key rotation that came after the backup.
 * This reads their records from the log that is being replaced, and repeats them in the restored
 * one. */
#pragma once

#include "store/snapshot.h"

enum previous_log {
    PREVIOUS_UNREADABLE,
    PREVIOUS_UNRELATED, /* it does not begin with the backup's records */
    PREVIOUS_READ,
};

struct carried {
    char *folder; /* of the previous log */
    enum previous_log state;
    char *problem;          /* why something may not have been carried over, or NULL */
    uint64_t later_records; /* that the backup lacks */
    uint64_t erased, pruned, holds, releases, templates, rotations;
    uint64_t revocations; /* of tokens, which the store does not know: the caller's to count */
};

void carried_clear(struct carried *carried);

/* Takes from `carried->folder`, which may be damaged, and writes to `copy`, a copy of `backup`.
 * `is_only` says that no other folder is taken from. Only a failure to write is an error. It forks,
 * so no other thread may be running. */
MUST_CHECK bool carry_over(struct snapshot *backup, const char *copy, bool is_only,
                           struct carried *carried, GError **error);
