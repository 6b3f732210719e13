#pragma once

#include "cli/args.h"

/* For a command that writes to the log: records the edits to its tokens, aliases and configuration,
 * or warns that it cannot. `store` is open for writing, or NULL if the command has none open. */
void record_admin_changes(struct output *out, const struct args *args, struct store *store);
