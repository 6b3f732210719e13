/* The effect and resource of a recorded call of a well-known tool, as a harness would give them. */
#pragma once

#include "base/text.h"
#include "collector/sources/emitter.h"
#include "event/tools/known_tools.h"

/* Sets effect and resource, if the tool is one of these. `input` is the tool's input object, or
 * absent; only a path, a URL or a program's name is taken from it. `cwd` may be empty. */
void known_call_describe(struct emitter *emitter, const struct known_tool *tools, struct bytes tool,
                         struct node input, struct bytes cwd);

/* The same for Claude Code, and the operation too. Its MCP tools have their server as resource. */
void claude_call_describe(struct emitter *emitter, struct bytes tool, struct node input,
                          struct bytes cwd);
