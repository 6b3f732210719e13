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

/* For a task whose log is elsewhere, in place of live_task_refresh(). Each of these that takes a
 * task which is not const invalidates as that does. */

/* Takes a reference. Call it first, and again whenever the registry has grown. */
void live_task_set_registry(struct live_task *task, struct registry *registry);

/* Takes a redacted event of the task, of any kind, that will follow all that is known. */
void live_task_add(struct live_task *task, const struct event *event);

/* All that the state depends on but the registry, as a new reference. It does not grow with calls
 * that change nothing. */
json_t *live_task_to_json(const struct live_task *task);

/* Takes that in place of what the task knew. Whatever only takes away (an end, a transition, a
 * refusal, a pin, what is spent) is kept besides, and so are starts that `document` lacks. After a
 * failure the task is unchanged. */
MUST_CHECK bool live_task_merge(struct live_task *task, const json_t *document, GError **error);

/* The task's first event whose PINNED_TOOL_ATTR is this name, or NULL. It has its `digest`. Such
 * events are of the kind `evidence`. */
const struct event *live_task_pin(const struct live_task *task, const char *tool);
