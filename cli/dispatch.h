/* Finds the command that a command line names, and runs it. */
#pragma once

#include "cli/command.h"

/* `words` end in NULL. If it sets the error, the status comes from report_error(). */
MUST_CHECK enum status dispatch(struct output *out, char *const *words, GError **error);

/* Prints the error, and returns the exit status that goes with it. */
enum status report_error(struct output *out, const GError *error);
