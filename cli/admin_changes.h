#pragma once

#include "cli/args.h"

/* For a command that is about to write to the log, and does not have it open: records the edits to
 * its tokens, aliases and configuration, or warns that it cannot. */
void record_admin_changes(struct output *out, const struct args *args);
