/* Whether a folder of template files says what the log says. */
#pragma once

#include "query/log_reader.h"

struct drift {
    const char *type;     /* invalid, unregistered, edited, behind or missing */
    const char *template; /* NULL for an invalid file */
    const char *path;     /* NULL for a missing one */
    const char *message;
};

struct drift_check {
    void (*visit)(const struct drift *drift, void *context); /* borrows the drift for the call */
    void *context;
    uint64_t files, drifts; /* filled in */
};

/* Compares every *.json below the folder with the log's registry. */
MUST_CHECK bool drift_check_run(struct drift_check *caller, const struct log_reader *log,
                                const char *folder, GError **error);
