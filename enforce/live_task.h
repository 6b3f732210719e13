/* The state of a harness's task, kept up to date from the log and from nowhere else. So every
 * harness of the task agrees on it, and no restart can undo a transition. */
#pragma once

#include "policy/task_state.h"
#include "query/attribution/aliases.h"
#include "store/store.h"

/* An attribute of an action that was recorded without enforcing: the positions, in the template, of
 * the grants that the ratchet would have removed. */
#define WOULD_REMOVE_ATTR "would_remove"

/* Zeroed to start, but for the first two members, which are borrowed. */
struct live_task {
    const char *id;                /* as it is stored */
    const struct aliases *aliases; /* NULL if they could not be read */
    struct task_state state;
    struct registry *registry;
    uint64_t records_read;
    struct kept_records {
        GPtrArray *records; /* in log order */
        struct arena memory;
    } events, actions; /* those that the state depends on */
};

/* Catches up with the log. All that was borrowed from the state or the registry is invalid
 * afterwards. After a failure, the state is that of a task that never started. */
MUST_CHECK bool live_task_refresh(struct live_task *task, struct store *store, GError **error);
void live_task_clear(struct live_task *task);
