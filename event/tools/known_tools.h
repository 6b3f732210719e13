/* What a well-known tool does, and which argument names its resource. */
#pragma once

#include "event/field.h"

enum naming {
    NAMES_TEXT, /* the resource as it stands, such as a URL */
    NAMES_FILE,
    NAMES_PROGRAM, /* a shell command, of which only the program is kept */
};

struct known_tool {
    const char *name; /* NULL ends a list */
    enum effect effect;
    const char *key; /* the argument that names the resource, or NULL */
    enum naming naming;
};

/* The tools of Claude Code, Gemini CLI, Codex, and MCP's reference filesystem server. */
extern const struct known_tool claude_tools[], gemini_tools[], codex_tools[], filesystem_tools[];
