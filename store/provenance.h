/* Where a log's folder came from. Every copy of a log has its origin, keys and first records, so
 * only these notes tell the log from a backup of it, or from a trial of a restore. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* What SOURCE_FILE says of the folder that a backup was made from. */
typedef struct backup_source {
    char *path; /* NULL if there is no such note */
    char *identity;
    uid_t owner;
} BackupSource;

struct backup_source backup_source_read(const char *backup);
MUST_CHECK bool backup_source_write(const char *backup, const char *source, GError **error);
void backup_source_clear(struct backup_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BackupSource, backup_source_clear)

/* True of that folder after a rename, but not of a copy of it. */
bool backup_source_is(const struct backup_source *source, const char *folder);

/* The path that a backup was made from, if another log than the backup is still there; or NULL. The
 * caller frees it. */
char *backup_original(const char *backup);

/* What RESTORED_FILE says. A backup inherits it. */
typedef struct restore_note {
    uint64_t generation; /* how many restores led to this log */
    char *path;          /* that the last one was made to, or NULL */
} RestoreNote;

struct restore_note restore_note_read(const char *folder);
/* Counts one more restore in `copy`, which is about to become `destination`. */
MUST_CHECK bool restore_note_write(const char *copy, const char *destination, GError **error);
void restore_note_clear(struct restore_note *note);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RestoreNote, restore_note_clear)
