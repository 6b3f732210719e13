/* Reads a file or a pipe once, to its end, through an intake. */
#pragma once

#include "collector/intake.h"
#include "collector/record_dates.h"

/* Called after each read. Returning false abandons the input. */
typedef bool read_observer(size_t bytes, void *context);

/* The size of a regular file; 0 for anything else. */
uint64_t file_input_size(const char *path);

/* Runs a file, or stdin for "-", through a new intake. A regular file given by name gets derived
 * ids, and `dates` for its undated records, and a pipe's events are passed on soon after they
 * arrive. It fails only if the file cannot be read; the events before the failure have then been
 * passed on. */
MUST_CHECK bool file_input_read(const char *path, struct intake_options options,
                                struct record_dates *dates, read_observer *observe, GError **error);

/* The input's name in messages. */
const char *file_input_name(const char *path);
