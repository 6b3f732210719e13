/* What the parts of follow_rotation.h share. */
#pragma once

#include "collector/follow/follow_file.h"
#include "collector/follow/follow_siblings.h"

/* One search of the folders. */
struct search {
    struct followed_path *followed;
    GPtrArray *names;   /* that the path and its files have had */
    GPtrArray *learned; /* more of them, for the next listing */
    GArray *siblings;
    uint64_t listing;
    struct file_status at_path; /* zeroed if nothing is there */

    bool is_first;      /* of this run */
    bool is_retry;      /* the last one was incomplete */
    bool is_incomplete; /* some file is left for a later search */
    bool has_progress;
    bool lost_a_file;      /* so a rotated file may repeat what was read */
    bool lost_empty;       /* a file went that was empty when last seen */
    bool met_finished;     /* some older file is still there */
    bool met_compressed;   /* one that was not known */
    int64_t empty_created; /* when the empty file was made */
    unsigned number;       /* of the name under which the newest saved file was found */
};

static inline struct sibling *sibling_at(const struct search *search, guint position)
{
    return &g_array_index(search->siblings, struct sibling, position);
}

/* follow_recovery.c */

void search_list_siblings(struct search *search, bool with_unrelated);

/* Whether the file that was opened is the one that the listing saw. */
bool sibling_is_in_place(const struct sibling *sibling, const struct content *content);

/* Finds each lost file under another name, or else finishes it and reports any gap. */
void search_recover_lost_files(struct search *search);

/* follow_adoption.c */

/* Opens the rotated files that have lines still to be read. */
void search_adopt_rotated_files(struct search *search);
