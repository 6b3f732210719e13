/* What a tool call does: its effect, and which of its arguments name resources. */
#pragma once

#include "base/json/json_node.h"
#include "base/text.h"
#include "event/tools/known_tools.h"

enum {
    TOOL_TARGETS_MAX = 1024 /* of a call; with more, the last is `unresolved` */
};

/* One thing that a call touches. Texts are as the agent wrote them, but for paths; any may be NULL.
 */
struct target {
    enum effect effect;
    const char *resource, *recipient, *classification;
    const char *path; /* absolute and normalised, if the resource is a file */
    bool recursive;   /* it reaches all that is below the path */
    bool unresolved;  /* an argument names something, but not what */
    bool declared;    /* the effect is from an operator's file */
};

struct tool_call {
    const char *operation;
    const char *request; /* the client's id for it, if that is unique in the task */
    struct node arguments;
    GArray *targets;  /* of struct target; never empty */
    bool opaque;      /* its arguments may name files that its targets do not */
    enum effect hint; /* what the server says of an unmapped tool. It is only ever recorded */
    struct arena memory;
};

typedef struct tool_call ToolCall;

/* Starts a call with no targets. */
void tool_call_init(struct tool_call *call, struct node name, struct node arguments);
void tool_call_init_named(struct tool_call *call, struct bytes text, struct node arguments);
void tool_call_clear(struct tool_call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ToolCall, tool_call_clear)

/* `cwd` is what a relative path starts from, or NULL if that is unknown. */
void tool_call_add(struct tool_call *call, struct target target, enum naming naming,
                   struct node value, const char *cwd);

/* Gives a call its targets if it is of one of these tools, and otherwise none. */
void known_tools_describe(const struct known_tool *tools, struct tool_call *call, const char *cwd);

typedef struct tool_map ToolMap;

/* The tools of the reference filesystem server and of Claude Code, and over them those of these
 * files, which end in NULL. A mistake in one is ERROR_USAGE. */
MUST_CHECK struct tool_map *tool_map_load(const char *const *paths, GError **error);
void tool_map_free(struct tool_map *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ToolMap, tool_map_free)

/* Whether one of the operator's files has this tool. */
bool tool_map_declares(const struct tool_map *map, const char *name);

/* The one argument that a tool's rules name, or NULL if they name none or several. */
const char *tool_map_sole_argument(const struct tool_map *map, const char *name);

/* Gives a call its targets. */
void tool_map_describe(const struct tool_map *map, struct tool_call *call, const char *cwd);

/* Fails with ERROR_INPUT unless a client's message means the same to every reader: it is strict
 * JSON, and near its top no key is repeated even in another letter case. */
MUST_CHECK bool tool_message_check(struct bytes message, GError **error);
