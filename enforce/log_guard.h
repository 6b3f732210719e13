/* Keeps tools away from the log's own folder. */
#pragma once

#include "event/tools/tools.h"

/* Whether the call names something in the folder, or would change a folder above it. Symbolic links
 * are followed as they stand now. */
bool call_reaches_folder(const struct tool_call *call, const char *folder);
