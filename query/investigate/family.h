/* Finding a task by what a person typed, and the tasks below it. */
#pragma once

#include "query/history.h"

/* The task id that `typed` means: itself if the log has it, else the one that starts with it and
 * has a record that matches the filter, else NULL. Several are ERROR_USAGE. The caller frees it. */
MUST_CHECK bool family_find_task(struct history *history, const struct filter *filter,
                                 const char *typed, char **task, GError **error);

/* A filter on the task and every task that any record places below it, whatever their tenants. */
MUST_CHECK struct filter *family_filter(struct history *history, const char *task, GError **error);

/* The same for one task or more. */
MUST_CHECK struct filter *family_filter_of(struct history *history, const char *const *tasks,
                                           size_t count, GError **error);

/* A filter on the tasks and every task that any record places above them. */
MUST_CHECK struct filter *family_filter_above(struct history *history, const char *const *tasks,
                                              size_t count, GError **error);
