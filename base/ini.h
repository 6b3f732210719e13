/* Reads an INI file into a struct, as tables describe it. Whatever they do not name is an error. */
#pragma once

#include "base/error.h"

enum ini_type {
    INI_TEXT,     /* const char * */
    INI_PATH,     /* const char *; a relative one starts from the file's folder */
    INI_LIST,     /* const char *const *, ending in NULL; written with ; between */
    INI_SWITCH,   /* bool */
    INI_COUNT,    /* unsigned, above 0 */
    INI_SIZE,     /* size_t, above 0: 4096, 16 KiB, 64 MiB, 1 GiB */
    INI_DURATION, /* int64_t microseconds, above 0: 90s, 15m, 2h, 7d, 2w */
    INI_SECONDS,  /* unsigned; written as a duration */
};

struct ini_key {
    const char *name; /* NULL ends a list */
    enum ini_type type;
    size_t offset;
};

struct ini_section {
    const char *name; /* NULL ends a list */
    const struct ini_key *keys;
    /* Set for a section that is written [NAME LABEL], once for each label. It returns the struct
     * that the keys go to. The keys of any other section go to the target itself. */
    void *(*add)(void *target, const char *label);
    /* Further keys, ending in NULL, which may repeat. Each of their lines goes to `take`. */
    const char *const *repeating;
    bool (*take)(void *target, const char *key, const char *value, GError **error);
};

/* Texts and lists are put in `owned`, which must free its elements with g_free(). A mistake in the
 * file is ERROR_USAGE, and its message starts with PATH:LINE. */
MUST_CHECK bool ini_read(const char *path, const struct ini_section *sections, void *target,
                         GPtrArray *owned, GError **error);

/* An INI_SIZE, for flags that take one. The message of its ERROR_USAGE says what was expected. */
MUST_CHECK bool ini_parse_size(const char *text, size_t *value, GError **error);
