/* The requests that a server has yet to answer, and the outcomes of the calls among them.
 *
 * A server may answer a call with a job (MCP's "task"), whose outcome comes later. Or it may ask
 * for input, which the client then sends in a retry of the call. */
#pragma once

#include "enforce/gate.h"

/* A call that was admitted. */
struct mcp_call {
    struct arena memory; /* has the request, which the call borrows from */
    const char *task;
    struct tool_call call;
    struct admitted_call admitted;
    struct node request;
    int64_t ratchet;    /* the task's version, once the call was decided */
    char *retry_key;    /* while its server waits for input */
    bool has_completed; /* its job has, but the result has not been fetched */
};

void mcp_call_free(struct mcp_call *call);

struct mcp_calls *mcp_calls_new(void);
void mcp_calls_free(struct mcp_calls *calls);

/* Notes a message that goes to the server, and takes over its call, which may be NULL. Here and
 * below, `gate` may be NULL until the first call. */
void mcp_calls_note_request(struct mcp_calls *calls, struct gate *gate, struct node message,
                            struct mcp_call *call);

/* Records that the last request noted never went to the server. */
void mcp_calls_retract(struct mcp_calls *calls, struct gate *gate);

/* The call that the server's message answers, or NULL. */
const struct mcp_call *mcp_calls_find(const struct mcp_calls *calls, struct node message);

/* Records the outcomes that the server's message tells. */
void mcp_calls_note_answer(struct mcp_calls *calls, struct gate *gate, struct node message);

/* Hands over the call of which the request is the retry, or NULL. A retry has the call's method,
 * name and arguments, and the `requestState` that the server gave. Each state is good once. */
struct mcp_call *mcp_calls_take_retried(struct mcp_calls *calls, struct node request);

/* Records that a call which was asked for input goes no further, and frees it. */
void mcp_call_abandon(struct mcp_call *call, struct gate *gate);

/* Records each job that completed but whose result nobody fetched, and each call never retried. */
void mcp_calls_settle_rest(struct mcp_calls *calls, struct gate *gate);

/* Whether the request asks after the job of an admitted call. */
bool mcp_calls_is_of_a_job(const struct mcp_calls *calls, struct node request);

/* Whether the server's latest list of tools marks this one as read-only. */
bool mcp_calls_is_read_only(const struct mcp_calls *calls, const char *tool);
