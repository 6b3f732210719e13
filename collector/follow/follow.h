/* Follows one input: a path through rotation, truncation and restarts, or a pipe to its end.
 *
 * F1: a step passes its batches to the listener, and then writes its position to the state
 * database. The caller makes the batches durable, and only then commits the state database.
 * F2: a step that is repeated after a crash gives its events the same ids.
 * F3: where lines are or may be gone unread, the listener gets a log.reject record with a period in
 * place of a count. */
#pragma once

#include "collector/follow/state_db.h"
#include "collector/intake.h"

/* The file being read, and the line at which the current intake started in it. The listener adds
 * `lines_before` to the intake's line numbers. */
struct input_position {
    const char *name;
    uint64_t lines_before;
    int64_t *last_time; /* the follower's, or NULL */
};

/* The listener calls this for each batch, so that a gap can start at the last event before it. */
void input_position_advance(const struct input_position *position, const struct batch *batch);

/* Everything is borrowed for the follower's lifetime. */
struct follow_options {
    struct intake_options intake;    /* without `derive_ids` or a `namer` */
    struct input_position *position; /* is kept up to date, for the listener's messages */
    struct record_dates *dates;      /* NULL if batches and state are committed together */
    bool once;                       /* finish at the end of what is there now */
    bool name_piped_events;          /* give a random id to a pipe's events that have none */
    void (*notice)(const char *message, void *context); /* with the intake's context */
};

/* In rising order of activity. */
enum follow_step {
    FOLLOW_FINISHED,
    FOLLOW_IDLE,
    FOLLOW_BUSY, /* step again at once */
};

enum {
    FOLLOW_POLL_MILLISECONDS = 100
};

typedef struct follower Follower;

/* `path` is "-" for stdin. A file need not exist yet, unless it is to be read once. */
MUST_CHECK struct follower *follower_new(struct state_db *state, const char *path,
                                         const struct follow_options *options, GError **error);
void follower_free(struct follower *follower);

/* Reads up to about a mebibyte, and never waits. After a failure, do not commit the state. */
MUST_CHECK bool follower_step(struct follower *follower, enum follow_step *step, GError **error);

/* In place of a step, for a caller that cannot take events now. It reads nothing, but opens each
 * new file, so that the lines outlast a rotation and even a deletion. */
void follower_wait(struct follower *follower);

/* Passes on what could not be read again: the unfinished last line of a pipe. */
void follower_stop(struct follower *follower);

/* Whether the input keeps what is not read. A pipe would block its writer instead. */
bool follower_can_wait(const struct follower *follower);

/* The absolute paths and any "-" among `operands`, each once. Free with g_strfreev(). */
char **follow_paths(const char *const *operands);

/* The rest is for this folder. */

G_GNUC_PRINTF(2, 3)
void follow_notice(const struct follow_options *options, const char *format, ...);

/* Records a gap from `since` until now, and says so. Only `cause` reaches the log. */
void follow_report_loss(const struct follow_options *options, const char *name, int64_t since,
                        const char *cause);
