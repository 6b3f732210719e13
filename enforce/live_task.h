/* The state of a running task, kept up to date from the log and from nowhere else. So every point
 * that enforces it agrees on it, and no restart can undo a transition.
 *
 * A function that changes the task invalidates all that was borrowed from its state or registry. */
#pragma once

#include "enforce/open_calls.h"
#include "policy/task_state.h"
#include "query/attribution/aliases.h"
#include "store/snapshot.h"

/* An attribute of an action that was recorded without enforcing: the positions, in the template, of
 * the grants that the ratchet would have removed. */
#define WOULD_REMOVE_ATTR "would_remove"

/* Zeroed to start, but for the first three members, which are borrowed. */
struct live_task {
    const char *id;     /* as it is stored */
    const char *tenant; /* if not NULL, other tenants' records of that id are passed over */
    const struct aliases *aliases; /* NULL if they could not be read */
    struct task_state state;
    struct registry *registry;
    struct spending *spending;
    uint64_t records_read;
    struct kept_records {
        GPtrArray *records; /* in log order */
        struct arena memory;
    } events, actions;             /* those that the state depends on */
    char **principal_names;        /* by a collector's aliases, or NULL */
    struct open_calls *open_calls; /* NULL unless its owner sets it, before it is read */
};

void live_task_clear(struct live_task *task);

/* Takes a redacted event of the task, of any kind, that will follow all that is known. */
void live_task_add(struct live_task *task, const struct event *event);

/* The task's first event whose PINNED_TOOL_ATTR is this name, or NULL. It has its `digest`. Such
 * events are of the kind `evidence`. */
const struct event *live_task_pin(const struct live_task *task, const char *tool);

/* Whether the start names this principal, under any alias. `name` is normalised. */
bool live_task_has_principal(const struct live_task *task, const char *name);

/* For a task of a log on this machine. */

/* In the log's folder. Hold it from reading a task's state until the decision on it is committed.
 */
#define HARNESS_LOCK_FILE "harness.lock"

/* Catches up with the log. After a failure, the state is that of a task that never started. */
MUST_CHECK bool live_task_refresh(struct live_task *task, struct store *store, GError **error);

/* For a task whose log is elsewhere. */

/* Takes a reference. Call it first, and again whenever the registry has grown. */
void live_task_set_registry(struct live_task *task, struct registry *registry);

/* All that the state depends on but the registry, as a new reference. It does not grow with calls
 * that change nothing, and names no credential or token. */
json_t *live_task_to_json(const struct live_task *task);

/* The same, from a collector. A harness's clock may be behind, so a deadline that has passed by
 * `now` is given as an end, and an approval as long expired. `version` gains a text that changes
 * whenever the result does, other than by spending. */
json_t *live_task_to_json_at(const struct live_task *task, int64_t now, GString *version);

/* Takes that in place of what the task knew. Whatever only takes away (an end, a transition, a
 * refusal, a pin, what is spent) is kept besides, and so are starts that `document` lacks. After a
 * failure the task has gained nothing. */
MUST_CHECK bool live_task_merge(struct live_task *task, const json_t *document, GError **error);
