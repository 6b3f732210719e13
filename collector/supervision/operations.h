/* What `status` says of how a log is run: the policy in force, and what is failing. */
#pragma once

#include "collector/config.h"
#include "store/store.h"

/* The names of the configured sinks that fail, or have no usable cursor among the `statuses` of
 * forward_statuses(). A new array. */
json_t *sinks_failing(const struct config *config, const GArray *statuses);

/* NULL if there are none. The caller frees it. */
char *sinks_describe_failing(const json_t *names);

/* A new object with "policy", "serve", "failing" and "unrecorded", as docs/reference/output.md
 * describes them. What cannot be read is named in the object, and is no error. */
json_t *operations_read(struct store *store, const GArray *statuses);
