/* A call that was allowed goes on when the client retries it with the input that its server asked
 * for. It has spent its approval and its uses already, and spends only that input's bytes. */
#pragma once

#include "enforce/mcp/mcp_calls.h"

/* The size of the input that a request carries. */
size_t mcp_retry_input_bytes(struct node request);

/* Whether the call may go on with this request, whose input is then recorded. If not, the retry is
 * a new call. The gate is at the call's task. */
bool mcp_retry_admit(struct gate *gate, struct mcp_call *call, struct node request);

/* Records that a call waits for input, if a person approved it and so may still refuse it. */
void mcp_retry_note_wait(struct gate *gate, const struct mcp_call *call);
