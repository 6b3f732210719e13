/* Stands between an MCP client and a server that it starts, a line at a time. */
#pragma once

#include "enforce/mcp/mcp.h"

#include <sys/stat.h>

struct mcp_proxy_options {
    const char *const *command; /* ending in NULL; it is found on the PATH, and run with no shell */
    int from_client, to_client;
    struct mcp *mcp;
    bool (*stopping)(void);
    mode_t umask; /* for the server, whose files need not be as private as the log's */
};

/* Returns when the server has gone. It fails if that could not start, or failed by itself. */
MUST_CHECK bool mcp_proxy_run(const struct mcp_proxy_options *options, GError **error);
