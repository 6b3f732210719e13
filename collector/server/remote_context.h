/* What `serve` gives the process that runs a remote query, which must read the log only as this
 * says. */
#pragma once

#include "report/output.h"
#include "store/store.h"

/* The only argument of that process. */
#define REMOTE_QUERY_WORD "--remote-query"

struct remote_context {
    struct output *out;      /* goes to the reader */
    const char *folder;      /* the collector's */
    struct store *store;     /* opened on it */
    const char *tenant;      /* the only one whose records may be seen, or NULL for all */
    const char *config_path; /* serve's --config, or NULL */
    size_t memory_limit;     /* see struct record_source */
};

/* The context, less `out` and `store`, and a command line, as that process's standard input. */
GVariant *remote_context_pack(const struct remote_context *remote, char *const *words);

/* In that process: lowers its priority, ties its life to the collector's, and reads its input. The
 * context borrows from the result. The caller frees that, and the words. */
MUST_CHECK GVariant *remote_context_receive(struct remote_context *remote, char ***words,
                                            GError **error);

/* The message with the log's folder written as ".", since a reader has no need to know the server's
 * paths. The caller frees it. */
char *remote_hide_paths(const struct remote_context *remote, const char *message);
