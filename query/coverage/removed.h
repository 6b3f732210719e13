/* The tasks that a removal leaves incomplete, as a log.prune or log.erase record notes them:
 *
 *     "tasks": {"count": N, "time": MICROSECONDS, "until": MICROSECONDS, "digests": ["HEX"]}
 *
 * The period holds every record that those tasks had. Past REMOVED_TASKS_LISTED_MAX there are no
 * digests, and any task of the period may be one of them. */
#pragma once

#include "query/history.h"
#include "store/removal/record_ranges.h"

enum {
    REMOVED_TASKS_LISTED_MAX = 2048
};

/* Call it before the ranges are removed. Sets "tasks" in `facts`, for record_ranges_write(), if any
 * task loses records but keeps some. The history is of a local log. */
MUST_CHECK bool removed_note_tasks(struct history *history, const GArray *ranges, json_t *facts,
                                   GError **error);

/* What stands for a task among "digests". The caller frees it. */
char *removed_task_digest(struct digester *digester, const char *task);

/* How many records the log.prune or log.erase records list in all. */
MUST_CHECK bool removed_count(struct record_source *source, enum kind kind, uint64_t *count,
                              GError **error);

/* Whether one of the sorted ranges includes the index. It takes logarithmic time. */
bool removed_includes(const GArray *ranges, uint64_t index);
