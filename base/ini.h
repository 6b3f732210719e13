/* Reads an INI file into a struct, driven by lists of the allowed sections and keys. An unknown
 * section or key is an error. */
#pragma once

#include "base/error.h"

enum ini_type {
    INI_TEXT,      /* const char * */
    INI_PATH,      /* const char *; relative to the INI file's directory, and not a URL */
    INI_LIST,      /* const char *const *, ending in NULL; items are separated by ; */
    INI_SWITCH,    /* bool */
    INI_COUNT,     /* unsigned, above 0 */
    INI_SIZE,      /* size_t, above 0: 4096, 16 KiB, 64 MiB, 1 GiB */
    INI_DURATION,  /* int64_t microseconds, above 0: 90s, 15m, 2h, 7d, 2w */
    INI_RETENTION, /* the same, but not in `m`, which could mean months */
    INI_SECONDS,   /* unsigned; written as a duration */
};

struct ini_key {
    const char *name; /* NULL ends a list */
    enum ini_type type;
    size_t offset;
};

struct ini_section {
    const char *name; /* NULL ends a list */
    const struct ini_key *keys;
    /* Set for a section that is written [NAME LABEL] and may appear once per label. Returns the
     * struct that receives its keys. The keys of any other section go to the target itself. */
    void *(*add)(void *target, const char *label);
    /* A NULL-terminated list of further keys, which may repeat. `take` is called for each use. */
    const char *const *repeating;
    bool (*take)(void *target, const char *key, const char *value, GError **error);
};

/* `saved` is the text of the file at `path`. Allocated strings and lists are added to `owned`,
 * which must free its elements with g_free(). A mistake in the file is ERROR_USAGE, and its message
 * starts with PATH:LINE. */
MUST_CHECK bool ini_read(const char *path, const char *saved, const struct ini_section *sections,
                         void *target, GPtrArray *owned, GError **error);

/* Parses an INI_SIZE, for flags that take one. Fails with ERROR_USAGE and a message that says what
 * was expected. */
MUST_CHECK bool ini_parse_size(const char *text, size_t *value, GError **error);
