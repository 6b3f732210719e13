/* One file that a path has led to, under whatever name it has now. It is known by its inode and by
 * a fingerprint of the first and the last bytes that were read, which shows truncation, reuse of
 * the inode, and which file is its copy. */
#pragma once

#include "collector/follow/follow.h"
#include "collector/follow/follow_ids.h"

#include <sys/stat.h>

enum {
    FOLLOW_READ_BYTES = 1 << 20
};

/* What the files of one path share. */
struct lineage {
    struct state_file *state;
    const struct follow_options *options;
    const char *key; /* format and path: a file that was read in the wrong format is read again */
    uint64_t seed;
    struct recent_ids recent;
    int64_t read_until; /* the latest mtime, in nanoseconds, of a file that was read to its end */
    bool changed;       /* since it was last saved */
};

enum tail_step {
    TAIL_READ,
    TAIL_AT_END,
    TAIL_LOST, /* it is not open, or no longer holds what was read */
};

/* Adds the saved files of the path to `tails`, oldest first. They start out lost. */
void tails_load(struct lineage *lineage, GPtrArray *tails);

/* Starts on a file, and takes its descriptor. A file that may repeat what was read from another
 * does not `count_on`, so that the repeats get the same ids. */
struct tail *tail_new(struct lineage *lineage, int fd, const char *name, bool count_on);
void tail_free(struct tail *tail);

bool tail_is_open_on(const struct tail *tail, const struct stat *status);
bool tail_had_inode(const struct tail *tail, const struct stat *status);
bool tail_is_lost(const struct tail *tail);
bool tail_was_opened(const struct tail *tail);
bool tail_is_unlinked(const struct tail *tail);
bool tail_has_begun(const struct tail *tail);

/* Goes on in the named file, if that holds what was read so far. */
bool tail_move_to(struct tail *tail, const char *name);

/* Whether the named file, once inflated, starts with what was read so far. */
bool tail_is_compressed_in(const struct tail *tail, const char *name);

MUST_CHECK bool tail_read(struct tail *tail, enum tail_step *step, GError **error);

/* How long ago it was last written, renamed or unlinked. */
GTimeSpan tail_quiet_time(const struct tail *tail);

/* Whether the file ends in an event that is not whole. */
bool tail_is_waiting(const struct tail *tail);

/* Reads any unfinished event as it is, and takes the file out of the state. */
void tail_retire(struct tail *tail);

static inline int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
