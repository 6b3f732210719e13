/* The configuration file, which `serve` and other commands share. A new key is a member here and a
 * row in config.c. A configuration never changes once loaded, so any thread may read it. */
#pragma once

#include "base/json/json.h"
#include "net/server/server.h"

#define CONFIG_FILE "aalog.ini"

/* [import NAME]: how to read what is posted to /v1/import/NAME. */
struct import_config {
    const char *name;
    const char *format; /* the name, unless the section says otherwise */
    GPtrArray *options; /* for mapping_add(): options and their arguments in turn */
};

/* Lists end in NULL, and are never NULL themselves. */
struct config {
    char *path, *text; /* NULL when there is no file */
    struct {
        const char *listen;
        const char *public_url; /* by which clients reach the collector, or NULL */
        bool allow_plaintext;
        bool public_metrics;
        const char *tools; /* a tool map's file, or NULL */
    } serve;
    struct server_tls tls; /* `certificate` is NULL without TLS */
    struct server_limits limits;
    size_t query_memory; /* bytes, for each remote query; also from [limits] */
    struct {
        const char *const *expect; /* sources */
        int64_t silence;           /* microseconds; 0 when it is not set */
    } coverage;
    struct {
        int64_t keep;    /* microseconds; 0 for ever */
        int64_t minimum; /* microseconds; 0 for none */
    } retention;
    struct {
        const char *publish; /* a folder, or NULL */
        int64_t every;       /* microseconds */
    } checkpoint;
    GPtrArray *imports; /* of struct import_config */
    GPtrArray *sinks;   /* of struct destination, from [sink NAME]; `owned` has their strings */
    GPtrArray *owned;
};

typedef struct config Config;

/* Reads `path`; if that is NULL, the log folder's aalog.ini; if there is none, gives the defaults.
 * A mistake in the file is ERROR_USAGE, and names its line. */
MUST_CHECK struct config *config_load(const char *path, const char *log_folder, GError **error);
void config_free(struct config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* NULL if there is no such section. */
const struct import_config *config_import(const struct config *config, const char *name);

/* A new object with those of "keep_seconds", "minimum_seconds" and "publish_seconds" that are set.
 */
json_t *config_policy(const struct config *config);
