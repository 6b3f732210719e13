/* What a follower knows about one path, and saves in the state database. */
#pragma once

#include "collector/follow/follow.h"
#include "collector/follow/follow_ids.h"

/* Times are in microseconds, unless they are compared with a file's. */
struct followed_path {
    struct state_db *state;
    const struct follow_options *options;
    const char *path;
    char *key; /* format and path: a file that was read in the wrong format is read again */
    uint64_t seed;

    GPtrArray *files;              /* struct followed_file, oldest first */
    struct followed_file *current; /* the one that the path refers to, or NULL */
    struct recent_ids recent;
    char *target;        /* where the path's links last led, or NULL */
    int64_t looked_at;   /* when that was, by the files' clock, in nanoseconds */
    int64_t last_time;   /* of the last event read, at which a gap starts */
    int64_t last_dated;  /* the time last given to a record that had none */
    bool is_new;         /* it was never followed before */
    bool has_inventory;  /* the files that were beside it at the start are noted as finished */
    int64_t older_until; /* until then: the latest modification time of those, in nanoseconds */
    bool changed;        /* since it was last saved */
};

/* Borrows its arguments. The saved files count as lost until they are found again. */
void followed_path_load(struct followed_path *followed, struct state_db *state, const char *path,
                        const struct follow_options *options);
void followed_path_save(struct followed_path *followed);
void followed_path_clear(struct followed_path *followed);

/* Records a gap from the last event until now. `cause` is a constant text. */
void followed_path_report_loss(const struct followed_path *followed, const char *cause);
