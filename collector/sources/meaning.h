/* Helpers that several source formats share, to derive an event's effect, outcome and resource. */
#pragma once

#include "base/text.h"
#include "collector/sources/emitter.h"
#include "event/tools/tool_meaning.h"

/* GET reads, POST creates, PUT writes, PATCH updates, DELETE deletes and CONNECT connects. */
enum effect effect_of_http_method(struct bytes method);

/* Success below 400, a timeout for 408 and 504, unknown for an invalid status. Whether a 403 is a
 * denial is for the format to say. */
enum outcome outcome_of_http_status(struct bytes status);

/* A host as it is written before a port: an IPv6 address gets brackets. */
struct bytes bracketed_host(struct emitter *emitter, struct bytes host);

/* Sets effect and resource, if the tool is one of these. */
void known_tool_describe(struct emitter *emitter, const struct tool_meaning *tools,
                         struct bytes tool, struct node input);

/* Sets operation, effect and resource for one of Claude Code's tools. `input` is the tool's input
 * object, or absent; only a path, a URL or a program's name is taken from it. */
void claude_tool_describe(struct emitter *emitter, struct bytes tool, struct node input);

/* file:///PATH for an absolute path, and any other as it is. It lasts as long as emitter_arena().
 */
struct bytes file_resource(struct emitter *emitter, struct bytes path);
