/* What MCP's messages mean to a gate. It works for every revision, since it needs no handshake. One
 * thread may handle each direction. */
#pragma once

#include "enforce/gate.h"

/* Borrows both. */
struct mcp *mcp_new(struct gate *gate, const struct tool_map *tools, bool enforce);
void mcp_free(struct mcp *mcp);

/* True if the line goes to the server as it is. Otherwise `reply` may hold a line for the client.
 */
bool mcp_from_client(struct mcp *mcp, struct bytes line, GString *reply);

/* Records what the line answers. It then goes to the client as it is. */
void mcp_from_server(struct mcp *mcp, struct bytes line);
