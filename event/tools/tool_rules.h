/* What loading a tool map (tool_map.c) and applying it (tools.c) share. */
#pragma once

#include "event/tools/tools.h"

enum rule_origin {
    FROM_CLIENT, /* a coding agent's own tool */
    FROM_SERVER, /* one of MCP's reference servers */
    FROM_OPERATOR,
};

struct tool_rule {
    struct known_tool tool;
    enum rule_origin origin;
    const char *recipient, *classification, *records;
};

struct tool_map {
    GHashTable *rules; /* the operator's: an array of struct tool_rule for each name */
    GPtrArray *documents;
    const struct known_tool *client; /* or NULL */
};
