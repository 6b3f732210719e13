/* Stands between an MCP client and a server that it starts, a line at a time. It never touches the
 * log itself (see mcp_worker.h). When enforcing, a call that is not decided within GATE_DEADLINE
 * is denied. */
#pragma once

#include "enforce/mcp/mcp.h"

#include <sys/stat.h>

struct mcp_proxy_options {
    int from_client, to_client;
    struct mcp_options mcp;
    mode_t umask; /* for the server, whose files need not be as private as the log's */
};

/* Returns when the server has gone, as it does after the client or on any fatal signal. It fails if
 * the server could not start or failed by itself, or if records are missing. The caller must be the
 * process's only thread, and should exit afterwards: signals stay blocked. */
MUST_CHECK bool mcp_proxy_run(const struct mcp_proxy_options *options, GError **error);
