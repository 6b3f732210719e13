/* The worker's part of --strict-tools: which tools a task is shown, and the records that pin their
 * definitions for it. The task's first pin of a tool counts. Until there is one, the first
 * definition of this run stands in for it, so that a listing need not start a task. */
#pragma once

#include "enforce/mcp/mcp.h"
#include "enforce/mcp/tool_list.h"

/* Borrows the options. */
struct tool_pins *tool_pins_new(const struct mcp_options *options);
void tool_pins_free(struct tool_pins *pins);

/* Takes the proxy's list, as tool_list_encode() gives it. Until then, every call is refused. */
void tool_pins_set_list(struct tool_pins *pins, struct bytes encoded);

/* Gives `shown` a byte for each tool of the list: whether the gate's task, which need not have
 * started, may see it. If it is running, those tools are pinned first. */
MUST_CHECK bool tool_pins_choose(struct tool_pins *pins, struct gate *gate, GString *shown,
                                 GError **error);

/* Whether that choice is no longer the one that the client last got. */
bool tool_pins_choice_has_changed(struct tool_pins *pins, struct gate *gate);

/* Why the task, which has started, may not call this tool whatever its template says; or NULL once
 * the tool is pinned. The caller frees it. */
char *tool_pins_check_call(struct tool_pins *pins, struct gate *gate, const char *tool);
