/* Keeps tools away from the log's own folder, and from the harness's configuration. */
#pragma once

#include "event/tools/tools.h"

/* Each gives the resource through which the call is out of bounds, or NULL. */

/* It names something in the folder, or would change a folder above it. Symbolic links are followed
 * as they stand now. */
const char *call_reaches_folder(const struct tool_call *call, const char *folder);

/* It changes the file or a folder above it, or gives it to a program or a tool of which nothing is
 * known. */
const char *call_may_change(const struct tool_call *call, const char *file);

/* It starts a command of aalog that can change the log without naming its folder. This gives that
 * `command`. */
const char *call_changes_log(const struct tool_call *call);
