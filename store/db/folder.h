/* The small files beside the database: keys, locks and the latest checkpoint. */
#pragma once

#include "base/error.h"
#include "store/proof/note.h"

#include <sys/stat.h>

#define DATABASE_FILE "log.mdb"
#define CHECKPOINT_FILE "checkpoint"
#define SIGNING_KEY_FILE "signing.key"
#define DIGEST_KEY_FILE "digest.key"
#define REMOVAL_LOCK_FILE "removal.lock"
#define RESERVE_FILE "reserve"
#define UNFINISHED_FILE "unfinished-copy" /* see backup.c */
#define SOURCE_FILE "backup-of"           /* only in a backup: see provenance.h */
#define RESTORED_FILE "restored-to"       /* see provenance.h */
#define RESTORED_MINIMUM_FILE                                                               \
    "minimum.ini"                      /* the minimum retention that a restore carried over \
                                        */
#define SERVE_STATE_FILE "serve-state" /* what `serve` tells `status` */
#define ADMIN_LOCK_FILE "journal.lock" /* see store_lock_admin_records() */

enum {
    KEY_FILE_BYTES = 32
};

/* Whether two results of stat() are of one file, with the same content. */
bool file_is_unchanged(const struct stat *left, const struct stat *right);

/* An open file with an flock on it, which ends with the process. */
typedef struct file_lock FileLock;

/* `flags` are those of open(); a file that is opened for reading only is locked shared. With
 * O_NONBLOCK it fails rather than wait. */
MUST_CHECK struct file_lock *file_lock_take(const char *path, int flags, GError **error);
/* Creates the file if need be, and gives up after `wait`. */
MUST_CHECK struct file_lock *file_lock_take_within(const char *path, GTimeSpan wait,
                                                   GError **error);
/* Keeps other processes from creating the same log at once. */
MUST_CHECK struct file_lock *folder_lock(const char *folder, GError **error);
void file_lock_release(struct file_lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileLock, file_lock_release)

/* Says that this process keeps state of the log at this path, so that nothing may be restored
 * there. That holds even after the folder has been moved away or deleted. */
struct folder_use *folder_use_begin(const char *folder);
void folder_use_end(struct folder_use *use);
bool folder_is_in_use(const char *folder);

/* On a full disk LMDB cannot even delete. So the log keeps a reserve file, which a removal deletes
 * to get the space for its first commits. */
void folder_keep_reserve(const char *folder);
void folder_release_reserve(const char *folder);

bool folder_has(const char *folder, const char *name);

/* Makes the folder's entries, and its own entry in its parent, survive a power loss. */
MUST_CHECK bool folder_sync(const char *folder, GError **error);

/* Writes a private file atomically and durably. GLib's call for that ignores a failed sync of the
 * folder. */
MUST_CHECK bool file_replace(const char *path, const char *content, size_t size, GError **error);

/* Gives a file the owner of another, so that a command run under sudo leaves nothing that the log's
 * owner cannot open. It calls chown() only if they differ, since a sandbox may deny that call. */
MUST_CHECK bool file_take_owner(const char *path, const char *model, GError **error);

/* A key file holds 64 hexadecimal digits. */
MUST_CHECK bool key_file_read(const char *path, uint8_t key[KEY_FILE_BYTES], GError **error);
MUST_CHECK bool key_file_write(const char *path, const uint8_t key[KEY_FILE_BYTES], GError **error);

/* Writes a new random key, durably; the second only if the file does not exist. */
MUST_CHECK bool key_file_create(const char *path, GError **error);
MUST_CHECK bool key_file_ensure(const char *path, GError **error);

/* The checkpoint file as it is, or NULL if it is absent or empty. */
GString *folder_read_note(const char *folder);

/* Whether the folder has a readable checkpoint. It is a lower bound on what the database holds. */
bool folder_read_checkpoint(const char *folder, struct checkpoint *checkpoint);

/* Replaces the checkpoint, unless another writer has left a later one. A failure is no reason to
 * withhold an acknowledgement, since the records are durable and the old checkpoint stays true. */
bool folder_write_checkpoint(const char *folder, const char *note, uint64_t size);
