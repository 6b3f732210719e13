/* One file that a followed path has referred to, under whatever name it has now. It is identified
 * by its inode and by a fingerprint of the first and last bytes that were read. The fingerprint
 * reveals truncation and reuse of the inode, and identifies a copy of the file. */
#pragma once

#include "collector/follow/follow.h"
#include "collector/follow/follow_ids.h"

#include <sys/stat.h>

enum {
    FOLLOW_READ_BYTES = 1 << 20
};

/* What the files of one path share. */
struct followed_path {
    struct state_db *state;
    const struct follow_options *options;
    const char *key; /* format and path: a file that was read in the wrong format is read again */
    uint64_t seed;
    struct recent_ids recent;
    int64_t read_until; /* the latest mtime, in nanoseconds, of a file that was read to its end */
    bool changed;       /* since it was last saved */
};

enum file_step {
    FILE_READ,
    FILE_AT_END,
    FILE_LOST, /* it is not open, or no longer holds what was read */
};

/* Loads the path's saved files into `files`, oldest first. They count as lost until they are
 * opened. */
void followed_files_load(struct followed_path *followed, GPtrArray *files);

/* Starts following a file, and takes ownership of its descriptor. With `continue_counts`, its ids
 * continue from the path's recent ones (see follow_ids.h). Pass false if it may repeat what was
 * read from another file, so that the repeats get the same ids. */
struct followed_file *followed_file_new(struct followed_path *followed, int fd, const char *name,
                                        bool continue_counts);
void followed_file_free(struct followed_file *file);

bool followed_file_is_open_on(const struct followed_file *file, const struct stat *status);
bool followed_file_had_inode(const struct followed_file *file, const struct stat *status);
bool followed_file_is_lost(const struct followed_file *file);
bool followed_file_was_opened(const struct followed_file *file);
bool followed_file_is_unlinked(const struct followed_file *file);
bool followed_file_has_begun(const struct followed_file *file);

/* Switches to the named file, if that holds what was read so far. */
bool followed_file_move_to(struct followed_file *file, const char *name);

/* Whether the named file, once decompressed, starts with what was read so far. */
bool followed_file_is_compressed_in(const struct followed_file *file, const char *name);

MUST_CHECK bool followed_file_read(struct followed_file *file, enum file_step *step,
                                   GError **error);

/* How long ago it was last written, renamed or unlinked. */
GTimeSpan followed_file_idle_time(const struct followed_file *file);

/* Whether the file ends in an event that is incomplete. */
bool followed_file_has_partial_event(const struct followed_file *file);

/* Reads any unfinished event as it is, and removes the file from the state database. */
void followed_file_finish(struct followed_file *file);

static inline int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
