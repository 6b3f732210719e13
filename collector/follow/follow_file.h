/* One file that a followed path has referred to, under whatever name it has now. It is identified
 * by its inode, and by the extent that it had when it was last looked at. */
#pragma once

#include "collector/follow/follow_finished.h"

enum file_step {
    FILE_READ,
    FILE_AT_END,
    FILE_DONE, /* at an end that nothing can follow, since it is compressed */
    FILE_LOST, /* it is not open, or no longer holds what was read */
};

/* What the search for rotated files may know about one. */
struct file_identity {
    struct content *content;   /* NULL for a saved file that has not been found again */
    char *name;                /* when it was opened; NULL if the first release saved it */
    struct file_status status; /* without `content`, only `inode`, `created` and `modified` */
    struct extent read;        /* everything in it was passed on */
    struct extent seen;        /* at least as long */
    bool superseded;           /* the program that logs has been seen to write to a newer file */
};

/* Loads the path's saved files. */
void followed_files_load(struct followed_path *followed);

/* Adds a file to the path's, to be read from the end of `start`, and takes ownership of its
 * content. With `continue_counts`, its ids continue from the path's recent ones (see follow_ids.h).
 * Pass false if it may repeat what was read from another file, so that the repeats get the same
 * ids. */
struct followed_file *followed_file_new(struct followed_path *followed, struct content *content,
                                        const char *name, struct finished_file start,
                                        bool continue_counts);
void followed_file_free(struct followed_file *file);

const struct file_identity *followed_file_identity(const struct followed_file *file);

/* The path's file that is open on this one, or NULL. */
struct followed_file *followed_files_find(const struct followed_path *followed,
                                          const struct file_status *status);

/* Notes how far the file has grown. False if it is lost. */
bool followed_file_look(struct followed_file *file);

/* Looks at each in turn. */
bool followed_files_any_lost(const struct followed_path *followed);

/* Goes on in other content, which holds what was read, and takes ownership of it. */
void followed_file_move_to(struct followed_file *file, struct content *content, const char *name);

void followed_file_set_superseded(struct followed_file *file, bool superseded);

MUST_CHECK bool followed_file_read(struct followed_file *file, enum file_step *step,
                                   GError **error);

/* How long ago it was last written, renamed or unlinked. */
GTimeSpan followed_file_idle_time(const struct followed_file *file);

/* Whether the file ends in an event that is incomplete. */
bool followed_file_has_partial_event(const struct followed_file *file);

/* Reads any unfinished event as it is, moves the file to the finished ones, and frees it. */
void followed_file_finish(struct followed_file *file);
