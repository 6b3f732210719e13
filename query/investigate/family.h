/* Finding a task by what a person typed, and the tasks below it. */
#pragma once

#include "query/history.h"

/* The task ids that `typed` may mean, sorted: itself if the log has it, else up to `most` that
 * start with it and have a record that matches the filter. The caller frees the array. */
MUST_CHECK GPtrArray *family_candidates(struct history *history, const struct filter *filter,
                                        const char *typed, size_t most, GError **error);

/* A filter on the task and every task that any record places below it, whatever their tenants. */
MUST_CHECK struct filter *family_filter(struct history *history, const char *task, GError **error);

/* The same for one task or more. */
MUST_CHECK struct filter *family_filter_of(struct history *history, const char *const *tasks,
                                           size_t count, GError **error);

/* A filter on the tasks and every task that any record places above them. */
MUST_CHECK struct filter *family_filter_above(struct history *history, const char *const *tasks,
                                              size_t count, GError **error);
