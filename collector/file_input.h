/* The door for files and pipes. */
#pragma once

#include "collector/intake.h"

/* Is told of each read. False abandons the input. */
typedef bool read_observer(size_t bytes, void *context);

/* The size of a regular file; 0 for anything else. */
uint64_t file_input_size(const char *path);

/* Runs a file, or stdin for "-", through an intake of its own. Ids are derived for a regular file
 * that is named, and a pipe's events are handed over soon after they arrive. It fails only if the
 * file cannot be read; what came before has then been handed over. */
MUST_CHECK bool file_input_read(const char *path, struct intake_options options,
                                read_observer *observe, GError **error);

/* What messages call it. */
const char *file_input_name(const char *path);
