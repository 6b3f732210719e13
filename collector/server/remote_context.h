/* What `serve` gives the code that runs a remote query. That code runs on a thread of the
 * collector, beside other queries, so it may keep no global state, and must read the log only as
 * this says. */
#pragma once

#include "report/output.h"
#include "store/store.h"

struct remote_context {
    struct output *out;            /* goes to the reader */
    struct store *store;           /* the collector's own: LMDB allows one handle in a process */
    const char *tenant;            /* the only one whose records may be seen, or NULL for all */
    const char *config_path;       /* serve's --config, or NULL */
    size_t memory_limit;           /* see struct record_source */
    const _Atomic bool *cancelled; /* set once nobody waits for the answer */
};

/* Runs a command line, which ends in NULL, and returns its exit status. */
typedef uint8_t query_runner(char *const *words, const struct remote_context *remote);

/* The message with the log's folder written as ".", since a reader has no need to know the server's
 * paths. The caller frees it. */
char *remote_hide_paths(const struct remote_context *remote, const char *message);
