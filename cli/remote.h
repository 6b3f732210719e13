/* Sends a command line to `aalog serve`, and prints the answer as the command would have. */
#pragma once

#include "cli/args.h"

/* --server and what goes with it, or NULL if the command cannot run remotely. */
const struct flag *remote_flags_of(const struct command *command);

/* Runs the command in this process, or on the server if --server is given. */
enum status run_here_or_remotely(struct output *out, const struct command *command,
                                 const struct args *args, GError **error);
