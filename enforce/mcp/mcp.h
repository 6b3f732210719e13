/* What MCP's messages mean to a gate. It works for every revision, since it needs no handshake.
 *
 * A function that fails could not open the log or start the task. The next one tries again. */
#pragma once

#include "enforce/gate.h"

struct mcp_options {
    struct gate_options gate;
    const struct tool_map *tools;
    /* The task is not named. It lasts from the run's first call to its end, and has only the calls
     * that belong to no conversation. */
    bool is_own_task;
    const char *process; /* the client's, or NULL */
    const char *session; /* the conversation that the client was in at the start, or NULL */
    /* The server's, ending in NULL; it is found on the PATH, and run with no shell. */
    const char *const *command;
    const char *server_name; /* the operator's for it, or NULL */
    bool has_strict_tools;   /* only if the gate enforces */
};

/* Borrows the options. */
struct mcp *mcp_new(const struct mcp_options *options);

/* Ends the tasks that are the run's own, and frees all. False if a record has been lost. */
MUST_CHECK bool mcp_end(struct mcp *mcp);

/* Joins a task that is named. Otherwise it only checks that one could start, since a client may
 * start a server just to learn its version. */
MUST_CHECK bool mcp_begin(struct mcp *mcp, GError **error);

/* Clears `passes` unless the line goes on as it is; `reply` may then hold lines for the client.
 * `ruled_out` is NULL, or why the line is denied whatever it says. */
MUST_CHECK bool mcp_from_client(struct mcp *mcp, struct bytes line, const char *ruled_out,
                                GString *reply, bool *passes, GError **error);
MUST_CHECK bool mcp_from_server(struct mcp *mcp, struct bytes line, GString *reply, bool *passes,
                                GError **error);

/* Records that the client's last line did not reach the server after all. */
void mcp_retract(struct mcp *mcp);

MUST_CHECK bool mcp_note_gap(struct mcp *mcp, int64_t since, GError **error);

/* With strict tools, a call is checked against the last list that was set: see tool_pins.h. */
void mcp_set_tools(struct mcp *mcp, struct bytes list);

/* `text` gets a byte for each tool of that list, which says whether it is shown, or else the cause
 * of the failure. Neither this nor the next starts a task. */
MUST_CHECK bool mcp_choose_tools(struct mcp *mcp, GString *text);
bool mcp_tools_are_outdated(struct mcp *mcp);
