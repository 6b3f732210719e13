/* This machine's copy of one task's state, in a file of the tasks' folder that is named by a digest
 * of the task's id. A task that was never seen here has no file. One whose file is empty or damaged
 * is lost, and stays so until the collector has told its state again. */
#pragma once

#include "enforce/live_task.h"
#include "store/batch.h"

/* Zeroed to start, but for the first three members, which are borrowed. */
struct task_file {
    const char *folder; /* its destination's */
    const struct digest_key *key;
    const char *actor; /* or NULL */

    bool is_lost;
    bool is_refused;    /* the collector's last word on the task was a 401 or 403 */
    bool is_ahead;      /* it has changes that may still wait in the outbox */
    bool has_templates; /* the cache of templates could be read */
    uint64_t loads;     /* how often the task was rebuilt from it */

    char *name;
    char *params_key;            /* the collector's, or NULL */
    json_t *content, *templates; /* of the file and of that cache, as the task has them */
    json_t *decided;             /* the shell calls that are not settled */
};

void task_file_clear(struct task_file *file);

typedef struct task_file TaskFile;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaskFile, task_file_clear)

/* Makes the task what its file and the cached templates say, unless it is that already. */
void task_file_load(struct task_file *file, struct live_task *task);

/* The key of the task's `params`: the collector's if the file has that, else the outbox's own. */
struct digest_key task_file_params_key(const struct task_file *file);

/* The rest follow a load, under the folder's lock. */

/* Call it before the merge. A call's outcome must get the `params` of its decision, so the key is
 * taken only while the task has no start here, and so no calls. `key` may be NULL. */
void task_file_offer_params_key(struct task_file *file, const struct live_task *task,
                                const char *key);

/* Gives the task a collector's templates, and its state. `templates` is NULL if they are as before.
 */
MUST_CHECK bool task_file_merge(struct task_file *file, struct live_task *task, const json_t *state,
                                const json_t *templates, GError **error);

/* Gives the task these events, which go through the outbox. */
void task_file_add(struct task_file *file, struct live_task *task, const struct batch *batch);

/* If the batch decides a shell call, keeps its events until task_file_recall() takes them. Only the
 * newest calls are kept. */
void task_file_remember(struct task_file *file, const struct batch *batch);
void task_file_recall(struct task_file *file, const char *request, const char *params,
                      GPtrArray *events, struct arena *arena);

/* Writes what has changed, durably if that is the task's state. After a failure, the next load
 * drops the changes. */
MUST_CHECK bool task_file_save(struct task_file *file, const struct live_task *task,
                               GError **error);

/* When a harness last used a task that this actor began here, or 0. */
int64_t task_files_last_use(const char *state_folder, const char *actor);
