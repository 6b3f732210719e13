/* Whether a task could be allowed any call of a tool, whatever its arguments and with any approval.
 * In doubt it could, since each call is still decided by itself. */
#pragma once

#include "event/tools/tools.h"
#include "policy/spending.h"

/* All is borrowed but `servers`. */
struct tool_reach {
    const struct ceiling *ceiling;   /* it has a template */
    const struct spending *spending; /* or NULL */
    const struct tool_map *map;
    GPtrArray *servers; /* what a hook may call the server */
};

/* Fills `servers`: with this name, or if it is NULL with all that could make a difference. */
void tool_reach_find_servers(struct tool_reach *reach, const char *name);

/* Under the server's own name for the tool, or under one that a hook would give it. */
bool tool_is_usable(const struct tool_reach *reach, const char *tool);

/* Whether the template or a baseline has an entry for the server's own name of a tool, which does
 * not also cover the client's name for it. A call is then judged by the server's name. */
bool ceiling_knows_tool_as(const struct ceiling *ceiling, const char *tool,
                           const char *clients_name);
