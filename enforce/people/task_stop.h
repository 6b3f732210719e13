/* A person ends a task, and the tasks below it, for good. It takes no lock, so that nothing can
 * hold it up; of two stops at once, the first in the log counts. */
#pragma once

#include "query/author.h"
#include "query/log_reader.h"

/* The strings are as they were typed. */
struct stop_order {
    const char *task;
    const char *tenant; /* may be NULL unless several tenants have such a task */
    struct author author;
};

/* Zeroed to start. */
typedef struct stopped_tasks {
    GPtrArray *ends; /* the new records, with their indexes; the task's own comes first */
    const struct event *earlier_end; /* of the task itself, if it had ended for good; else NULL */
    struct arena memory;
} StoppedTasks;

/* The log must be open for writing. A task that is unknown or ambiguous is ERROR_USAGE. One that
 * ended for good by other means than a stop, with nothing running below it, is ERROR_INPUT. */
MUST_CHECK bool task_stop(struct log_reader *log, const struct stop_order *order,
                          struct stopped_tasks *stopped, GError **error);

void stopped_tasks_clear(struct stopped_tasks *stopped);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoppedTasks, stopped_tasks_clear)
