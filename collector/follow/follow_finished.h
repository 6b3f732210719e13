/* The files beside a followed path that need no more reading: those that were read, and those that
 * were there before it was first followed. They are known by their content, so neither a new name
 * nor a wrong clock hides a file that is still to be read. */
#pragma once

#include "collector/follow/follow_content.h"
#include "collector/follow/followed_path.h"

struct finished_file {
    struct extent extent;
    uint64_t lines;
    int64_t modified;
    bool was_read;
};

void finished_files_prepare(struct state_db *state);
void finished_files_add(const struct followed_path *followed, struct finished_file file);
bool finished_files_exist(const struct followed_path *followed);

/* Also marks the file as recently met. */
bool finished_files_have(const struct followed_path *followed, struct extent extent);

/* For a file whose content cannot be read. Compressors keep the modification time, though some only
 * its seconds. */
bool finished_files_have_time(const struct followed_path *followed, int64_t modified);

/* The longest file that was read and that the content starts with. Zeroed if there is none. */
struct finished_file finished_files_find_start(const struct followed_path *followed,
                                               struct content *content, uint64_t size);

/* Forgets all but the `count` most recently met. */
void finished_files_trim(const struct followed_path *followed, uint64_t count);
