/* Reads a log that only carries records to a collector, such as an outbox's scratch log. It has a
 * digest key of its own, but the secret patterns and aliases of the folder that it is in. */
#pragma once

#include "query/log_reader.h"

/* As log_reader_open(). */
MUST_CHECK bool copy_reader_open(struct log_reader *reader, const struct log_options *options,
                                 const char *settings_folder, GError **error);
