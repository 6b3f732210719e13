/* Which configuration `serve` last ran with, so that other commands know the same sinks and
 * expected sources. Its path is noted in the log's folder. */
#pragma once

#include "collector/config.h"

/* `config_path` is NULL for the folder's own configuration. */
MUST_CHECK bool served_config_note(const char *log_folder, const char *config_path, GError **error);

/* The noted path, which the caller frees. NULL if there is none, or that file is gone. */
char *served_config_path(const char *log_folder);

/* As config_load(), but without a given path it takes the noted one, unless that file is gone. */
MUST_CHECK struct config *served_config_load(const char *given, const char *log_folder,
                                             GError **error);
