/* Where a gate finds its task's state, and where its records go: the log on this machine, or a
 * collector. A recorder belongs to one thread at a time, and numbers all that it records. */
#pragma once

#include "enforce/live_task.h"
#include "enforce/remote/outbox.h"

/* Borrowed for the recorder's life. */
struct recorder_options {
    const struct outbox_options *outbox;
    const char *template, *actor; /* or NULL */
    bool enforce;
    GTimeSpan offline; /* how long after its last contact it may decide without the collector */
};

/* How far the state that was caught up with can be trusted. */
struct task_view {
    const char *obstacle; /* why no call may be allowed by it, or NULL */
    bool is_cut_off;      /* the obstacle is the collector's, and the state is only a copy */
    bool is_offline;      /* it is only a copy, but `offline` lets that decide */
};

enum commit {
    COMMIT_FAILED,
    COMMIT_DONE,
    COMMIT_STALE,  /* nothing was stored; catch up and decide again */
    COMMIT_QUEUED, /* it will reach the collector, which has not confirmed it. The error says why */
};

typedef struct recorder {
    const struct recorder_type *type;
    const char *folder; /* for the files that its harnesses share */
    struct digest_key key;
    struct digest_key params_key; /* of the task that was last read */
    bool is_task_lost; /* this machine had a copy of the task's state, and cannot read it */
} Recorder;

struct recorder_type {
    /* The task as this machine knows it. It waits for nothing. After a failure, the state is that
     * of a task that never started. */
    bool (*read)(struct recorder *recorder, struct live_task *task, GError **error);

    /* Begins a decision, which commit() or abandon() ends. Only with `needs_authority` does it ask
     * a collector. The view lasts until the next catch_up(). */
    bool (*catch_up)(struct recorder *recorder, struct live_task *task, bool needs_authority,
                     struct task_view *view, GError **error);

    /* Stores the batch, which it replaces with the numbered one, unless the state has changed. */
    enum commit (*commit)(struct recorder *recorder, struct live_task *task, struct batch **batch,
                          GError **error);
    void (*abandon)(struct recorder *recorder);

    /* Stores events that need no decision. They change nothing in the task's state, unless the
     * batch `spends` a budget by more than its call's decision did. */
    bool (*append)(struct recorder *recorder, struct live_task *task, struct batch **batch,
                   bool spends, GError **error);

    /* Sends what waits for a collector. Unless `is_urgent`, it may leave that to the background,
     * and fails only to tell of trouble that nobody has been told of. */
    bool (*deliver)(struct recorder *recorder, bool is_urgent, GError **error);

    /* Adds the events of a shell call's latest decision, if they are still known, in the arena. */
    void (*recall)(struct recorder *recorder, struct live_task *task, const char *request,
                   const char *params, GPtrArray *events, struct arena *arena);

    void (*close)(struct recorder *recorder);
};

/* What recall() gives of each event. */
#define RECALLED_FIELDS                                                                     \
    (SHELL_PART_FIELDS | FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_CLASSIFICATION) | \
     FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_PARAMS) |        \
     FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_ATTRS))

/* For the log in this folder, which is created if need be. remote_recorder.h has the other. */
MUST_CHECK struct recorder *log_recorder_open(const char *folder, GError **error);
