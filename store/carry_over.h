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

typedef struct carried {
    char *folder; /* of the previous log */
    enum previous_log state;
    char *problem;          /* why something may not have been carried over, or NULL */
    bool is_original;       /* surely the very folder that the backup was made from */
    uint64_t shared;        /* how many of the backup's records it is known to begin with */
    uint64_t later_records; /* that the backup lacks */
    uint64_t erased, pruned, holds, releases, templates, rotations;
    /* The store knows neither tokens nor tasks, so these are the caller's to count. */
    uint64_t revocations, restraints;
    GTimeSpan minimum; /* the minimum retention, if it is longer than the backup's */
} Carried;

void carried_clear(struct carried *carried);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Carried, carried_clear)

/* Only the first is kept. */
void carried_note_problem(struct carried *carried, const char *problem);

/* Sets the state of `carried->folder`, which may be damaged. It forks, so no other thread may be
 * running. */
MUST_CHECK bool carry_examine(struct snapshot *backup, struct carried *carried, GError **error);

/* Adds the records that the log's holds cover to `ranges`. */
typedef bool held_finder(struct store *store, GArray *ranges, GError **error);

/* Takes from a folder that has been examined, and writes to `copy`, a copy of `backup`. Only a
 * failure to write is an error. */
MUST_CHECK bool carry_over(struct snapshot *backup, const char *copy, held_finder *find_held,
                           struct carried *carried, GError **error);
