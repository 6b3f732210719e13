/* Which task a proxy's call belongs to. Unless a task is named, that is the conversation's, found
 * by the first of these that tells:
 *
 *     1. the request names the conversation;
 *     2. a hook has just decided this very call;
 *     3. the client's variable names a conversation that is open;
 *     4. the client's process has just one that is open.
 *
 * Otherwise, or if that task has another template or principal, the proxy has a task of its own. */
#pragma once

#include "enforce/conversation/shared_call.h"
#include "enforce/mcp/mcp.h"

/* Borrows the options. */
struct mcp_tasks *mcp_tasks_new(const struct mcp_options *options);
void mcp_tasks_free(struct mcp_tasks *tasks);

/* Brings the gate to the request's task, and starts or joins that. The request may be absent, and
 * `sighting` is NULL unless it calls a tool. */
MUST_CHECK bool mcp_tasks_enter(struct mcp_tasks *tasks, struct gate *gate, struct node request,
                                const struct sighting *sighting, GError **error);

/* Brings the gate to the task that the next call is likely to be in, without starting it. */
MUST_CHECK bool mcp_tasks_foresee(struct mcp_tasks *tasks, struct gate *gate, GError **error);

/* Ends the proxy's own tasks, but for those that a conversation has taken over. */
MUST_CHECK bool mcp_tasks_end(struct mcp_tasks *tasks, struct gate *gate, GError **error);
