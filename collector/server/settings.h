/* Everything that SIGHUP reloads. A request keeps the settings that it began with, so they are
 * shared by counting references. Any thread may call. */
#pragma once

#include "collector/config.h"
#include "collector/sources/mapping/mapping.h"
#include "collector/sources/source_format.h"
#include "event/redact/redact.h"
#include "event/tools/tools.h"

struct settings {
    struct config *config;
    struct tool_map *tools; /* NULL without a file */
    char **patterns;
    GAsyncQueue *spare_redactors;
};

typedef struct settings Settings;

/* As config_load(), with the folder's secret patterns and these tool maps over its own. It opens no
 * log. */
MUST_CHECK struct settings *settings_load(const char *config_path, const char *folder,
                                          const char *const *tools, GError **error);
struct settings *settings_ref(struct settings *settings);
void settings_unref(struct settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_unref)

/* Making a redactor costs more than a small request does, so they are pooled. */
MUST_CHECK struct redactor *settings_borrow_redactor(struct settings *settings,
                                                     const struct digest_key *key, GError **error);
void settings_return_redactor(struct settings *settings, struct redactor *redactor);

/* A new mapping with the section's options, which is empty for NULL. */
MUST_CHECK struct mapping *import_mapping(const struct import_config *import, GError **error);
