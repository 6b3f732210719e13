/* The file that holds the flags of `hook` and `mcp`, so that no client's settings repeat them. Its
 * one section is [harness], and its keys have the flags' names. */
#pragma once

#include "base/ini.h"

#include <stdint.h>

/* What the file does not give is NULL or false. Paths are absolute. */
typedef struct harness_config {
    const char *path;
    const char *log, *template, *principal, *offline;
    const char *to, *token_file, *tls_ca, *tls_cert, *tls_key, *tls_pin;
    bool allow_plaintext, enforce;
    GPtrArray *tools;           /* ending in NULL */
    const char *const *clients; /* no flag: the names of those that `setup` has connected */
    GPtrArray *owned;
} HarnessConfig;

/* harness.ini in the user's configuration folder. The caller frees it. */
char *harness_config_default_path(void);

/* A mistake is ERROR_USAGE. So is a file that does not say whether to enforce, since an emptied
 * file must not switch enforcement off. */
MUST_CHECK struct harness_config *harness_config_read(const char *path, GError **error);

/* The same, for text that is to be saved at `path`. */
MUST_CHECK struct harness_config *harness_config_parse(const char *path, const char *text,
                                                       GError **error);
void harness_config_free(struct harness_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HarnessConfig, harness_config_free)

/* Reads the value of --offline, which may be NULL. It is ERROR_USAGE unless the harness enforces at
 * a collector. */
MUST_CHECK bool offline_period_parse(const char *text, bool has_collector, bool enforce,
                                     int64_t *period, GError **error);

/* Visits each setting as a flag. `value` is NULL for a switch that is on. */
typedef void setting_visitor(const char *flag, const char *value, void *context);
void harness_config_visit(const struct harness_config *config, setting_visitor *visit,
                          void *context);

/* The next three work on the text of a file, whose other lines and comments stay as they are. */
#define HARNESS_CONFIG_START                                                                       \
    "# The flags of \"aalog hook\". Change them with \"aalog setup\", which keeps each client's\n" \
    "# settings in step.\n[harness]\n"

enum setting_kind {
    SETTING_UNKNOWN,
    SETTING_TEXT,
    SETTING_PATH,
    SETTING_SWITCH,
};

enum setting_kind harness_config_kind(const char *flag);
bool harness_config_has(const char *text, const char *key);

/* Gives the key a line for each value, and none for an empty list. A relative path starts from the
 * working folder. A value that the file cannot hold is ERROR_USAGE. */
MUST_CHECK bool harness_config_set(GString *text, const char *key, const char *const *values,
                                   GError **error);
