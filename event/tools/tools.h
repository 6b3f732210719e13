/* What a tool call does: its effect, and which of its arguments name resources. */
#pragma once

#include "event/tools/tool_call.h"

typedef struct tool_map ToolMap;

/* The tools of MCP's reference servers and of Claude Code, and over them those of these
 * files, which end in NULL. A tool that they lack as mcp__SERVER__TOOL is looked up as TOOL. A
 * mistake in one is ERROR_USAGE. */
MUST_CHECK struct tool_map *tool_map_load(const char *const *paths, GError **error);
void tool_map_free(struct tool_map *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ToolMap, tool_map_free)

/* Lays a client's own tools over the shipped ones, but under the operator's. A map has one client,
 * so this replaces any earlier one. */
void tool_map_add_client(struct tool_map *map, const struct known_tool *tools);

/* Whether one of the operator's files has this tool. The map may be NULL. */
bool tool_map_declares(const struct tool_map *map, const char *name);

/* The one argument that a tool's rules name, or NULL if they name none or several. The map may be
 * NULL. */
const char *tool_map_sole_argument(const struct tool_map *map, const char *name);

/* The tools of the operator's files. The caller frees the array, which borrows the names. */
GPtrArray *tool_map_declared_names(const struct tool_map *map);

/* What is known of one of a tool's targets before there are any arguments. */
struct tool_use {
    enum effect effect;
    enum naming naming; /* NAMES_NOTHING if no argument names a resource */
    bool has_recipient;
    bool is_alternative; /* a call needs only one of the tool's uses, and not all */
};

/* An array of those, never empty, which the caller unreferences. */
GArray *tool_map_uses(const struct tool_map *map, const char *name);

/* Gives a call its targets. A target of mcp__SERVER__TOOL that names nothing has mcp://SERVER. */
void tool_map_describe(const struct tool_map *map, struct tool_call *call, const char *cwd);

/* The same for a call that is only recorded, so without what only a decision needs. The map may be
 * NULL. Without a client, only those of the shipped tools count whose names cannot be mistaken. */
void tool_map_describe_recorded(const struct tool_map *map, const struct known_tool *client,
                                struct tool_call *call, const char *cwd);

/* Fails with ERROR_INPUT unless a client's message means the same to every reader: it is strict
 * JSON, and no key of its envelope is repeated even in another letter case. For the arguments, see
 * a call's `fault`. */
MUST_CHECK bool tool_message_check(struct bytes message, GError **error);
