/* An MCP server's processes. They are a group of their own, so that they end together, also when a
 * shell or a package runner stands in front of the server, and however aalog ends. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* How long the group has to heed SIGTERM. */
#define MCP_SERVER_TERM_GRACE (2 * G_TIME_SPAN_SECOND)

struct mcp_server {
    int input, output; /* the caller closes them; neither blocks */
    pid_t pid, watcher;
    bool is_signalled;
};

/* `command` ends in NULL; it is found on the PATH, and run with no shell. The caller must be the
 * process's only thread. */
MUST_CHECK bool mcp_server_start(struct mcp_server *server, const char *const *command, mode_t mask,
                                 GError **error);

/* Sends SIGTERM, once. */
void mcp_server_terminate(struct mcp_server *server);

/* Gives the server until that monotonic time to go by itself, and then ends what is left of its
 * group. It fails if the server failed by itself. */
MUST_CHECK bool mcp_server_finish(struct mcp_server *server, int64_t term_time, GError **error);
