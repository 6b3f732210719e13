/* Which configuration `serve` last ran with, so that `prune` knows the same sinks. Its path is
 * noted in the log's folder. */
#pragma once

#include "base/error.h"

/* `config_path` is NULL for the folder's own configuration. */
MUST_CHECK bool served_config_note(const char *log_folder, const char *config_path, GError **error);

/* NULL if it was the folder's own, or is gone. The caller frees it. */
char *served_config_find(const char *log_folder);
