/* Lists the files near a followed file, to find where a rotation has moved it. */
#pragma once

#include "collector/follow/follow_content.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_READABLE,   /* .gz, .zst */
    COMPRESSION_UNREADABLE, /* .xz, .bz2 and the like */
};

struct sibling {
    char *path;
    struct file_status status;
    enum compression compression;
    bool related;    /* its name starts as a given one does */
    bool rotated;    /* for app.log: itself, app.log.1, app.1.log, app-2026-03-01T02.log.gz... */
    unsigned number; /* 2 for app.log.2.gz; 0 if it is not numbered like that */
    bool doubtful;   /* it may be another program's, so it is never read */
    bool adopted;    /* for the caller */
};

/* The regular files in the folders of these absolute paths, as an array of struct sibling, oldest
 * first. */
GArray *siblings_list(const GPtrArray *names, bool with_unrelated);

/* A file that was called `before` is now called `after`. Lists, in the same way, the files that the
 * same rotation could have named: those that differ from `after` only in the words that it added.
 * They are `related` if it only appended words, and a number among them. */
GArray *siblings_list_alike(const char *before, const char *after);

/* A copy of the name without the suffix of a compressor. */
char *name_without_compression(const char *name);

/* Whether two names differ in nothing but their numbers and compression. */
bool names_are_of_one_series(const char *left, const char *right);
