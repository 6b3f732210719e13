/* Keeps a followed path's files in step with the disk: finds those that were renamed, copied or
 * compressed, opens those that came since the last look, and reports a gap where lines may be gone.
 */
#pragma once

#include "collector/follow/followed_path.h"

/* Zero it at first. */
struct rotation_watch {
    int64_t next_search;          /* on the monotonic clock */
    int64_t searched_at;          /* by the files' clock, in nanoseconds */
    uint64_t listing;             /* a hash of the files that the last search settled */
    unsigned incomplete_searches; /* in a row, that left a file for the next and opened none */
    int open_errno;               /* why the path could not be opened when it was last tried */
};

/* Afterwards all of the path's files are open. It searches the folders if the path has changed, if
 * `search` is set, and once a second. */
void rotation_look(struct rotation_watch *watch, struct followed_path *followed, bool search);
