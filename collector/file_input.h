/* Reads a file or a pipe once, to its end, through an intake. */
#pragma once

#include "collector/intake.h"

/* Called after each read. Returning false abandons the input. */
typedef bool read_observer(size_t bytes, void *context);

/* The size of a regular file; 0 for anything else. */
uint64_t file_input_size(const char *path);

/* Runs a file, or stdin for "-", through a new intake. Ids are derived for a regular file given by
 * name, and a pipe's events are passed on soon after they arrive. It fails only if the file cannot
 * be read; the events before the failure have then been passed on. */
MUST_CHECK bool file_input_read(const char *path, struct intake_options options,
                                read_observer *observe, GError **error);

/* The input's name in messages. */
const char *file_input_name(const char *path);
