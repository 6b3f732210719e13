/* Whether what a configuration names is there and works. None of these records anything. */
#pragma once

#include "enforce/setup/harness_config.h"

#include <stdint.h>

/* `usual` is the log of a configuration that names none. */
const char *config_log_folder(const struct harness_config *config, const char *usual);

/* Creates the log, or with a collector the outbox. */
MUST_CHECK bool config_create_log(const struct harness_config *config, const char *usual,
                                  GError **error);

/* For a configuration with `to`. It opens the outbox as a harness does, but leaves an earlier
 * release's alone. `*trouble` gets what has gone wrong with deliveries, and `*others` what
 * waits for other destinations; either may be NULL. */
MUST_CHECK bool config_check_outbox(const struct harness_config *config, const char *usual,
                                    uint64_t *waiting_bytes, char **trouble, char **others,
                                    GError **error);

/* Where that outbox keeps its tasks. The caller frees it. */
char *config_state_folder(const struct harness_config *config, const char *usual);

MUST_CHECK bool config_check_offline(const struct harness_config *config, GError **error);
MUST_CHECK bool config_check_tools(const struct harness_config *config, GError **error);

/* For a configuration with `to`. The first only reads the address, the token and the TLS files. The
 * second has the collector accept a delivery of no events, and tell a task's state. */
MUST_CHECK bool config_check_connection(const struct harness_config *config, GError **error);
MUST_CHECK bool config_check_collector(const struct harness_config *config, GError **error);

/* The newest version of the configuration's template, in its log or at its collector, or -1. */
MUST_CHECK int64_t config_template_version(const struct harness_config *config, const char *usual,
                                           GError **error);

/* " --log DIR" if a command needs it to find the configuration's log, or else "". */
char *config_log_flag(const struct harness_config *config, const char *usual);

/* Likewise " --config FILE", unless it is the default one. */
char *config_file_flag(const char *path);

/* How to register a template where the hook will look for it. The caller frees all three. */
char *config_template_advice(const struct harness_config *config, const char *usual);
