/* Lists the files next to a followed file, to find where a rotation has moved it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

struct sibling {
    char *path;
    struct stat status;
    bool related;    /* its name starts as the followed one does */
    bool rotated;    /* app.log.1, app.log-20260301 or app-2026-03-01T02.log, for app.log */
    bool compressed; /* such a name, and then .gz or .zst */
};

/* The regular files in the path's directory, including the file itself, as an array of struct
 * sibling, oldest first. */
GArray *siblings_list(const char *path);
