/* The tasks that a removal leaves incomplete, as a log.prune or log.erase record notes them:
 *
 *     "tasks": {"count": N, "time": MICROSECONDS, "until": MICROSECONDS, "digests": ["HEX"]}
 *
 * The period holds every record that those tasks had. Further records of the same removal, with no
 * ranges, list the tasks past REMOVED_TASKS_PER_RECORD. Format 1 then listed no digests at all, and
 * any task of the period may be one of them. */
#pragma once

#include "query/history.h"
#include "store/removal/record_ranges.h"

enum {
    REMOVED_TASKS_PER_RECORD = 2048
};

/* The tasks that lose records but keep some. */
typedef struct incomplete_tasks IncompleteTasks;

/* Call it before the ranges are removed. The history is of a local log. */
MUST_CHECK struct incomplete_tasks *incomplete_tasks_find(struct history *history,
                                                          const GArray *ranges, GError **error);
uint64_t incomplete_tasks_count(const struct incomplete_tasks *tasks);
void incomplete_tasks_free(struct incomplete_tasks *tasks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IncompleteTasks, incomplete_tasks_free)

/* The log.prune or log.erase records for store_remove(). Their documents have `facts` too, and the
 * removed numbers (removed_numbers.h). */
struct batch *removed_describe(enum kind kind, const GArray *ranges,
                               const struct incomplete_tasks *tasks, const json_t *facts);

/* What stands for a task among "digests". The caller frees it. */
char *removed_task_digest(struct digester *digester, const char *task);

/* How many records the log.prune or log.erase records list in all. */
MUST_CHECK bool removed_count(struct record_source *source, enum kind kind, uint64_t *count,
                              GError **error);

/* Whether one of the sorted ranges includes the index. It takes logarithmic time. */
bool removed_includes(const GArray *ranges, uint64_t index);
