/* How many records a call touched, where its tool's map says how to tell. */
#pragma once

#include "event/event.h"
#include "event/tools/tool_call.h"

/* Fails with ERROR_USAGE unless it is a valid `records` of a tool map. */
MUST_CHECK bool record_count_check_path(const char *path, GError **error);

/* The path within the arguments, or NULL if the count is elsewhere. `path` may be NULL. */
const char *record_count_argument(const char *path);

/* Negative if the map does not say, or its path leads to nothing. `result` is empty until the call
 * has run. */
int64_t record_count_of(const struct tool_call *call, struct bytes result);

/* Gives that to the call's first event, if there is a count. */
void record_count_set(struct event *first, const struct tool_call *call, struct bytes result);
