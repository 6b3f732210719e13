/* Whether a call that was allowed may go on, when the client retries it with the input that its
 * server asked for. It has spent its approval and its budgets already, and spends nothing more. */
#pragma once

#include "enforce/mcp/mcp_calls.h"

/* The gate is at the call's task, and records nothing. If not, the retry is a new call. */
bool mcp_retry_may_run(struct gate *gate, const struct mcp_call *call);
