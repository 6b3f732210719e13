/* The process that decides and records for a proxy. It may crash on a damaged log, run out of
 * memory or wait for a lock, and the proxy still answers in time. It does its jobs in order, so it
 * records what it was given however late it gets to it. If it dies, the next job starts another,
 * which first records a gap. */
#pragma once

#include "enforce/mcp/mcp.h"

#include <poll.h>

enum mcp_job {
    JOB_BEGIN,
    JOB_FROM_CLIENT, /* these three have a line */
    JOB_FROM_SERVER,
    JOB_REFUSED, /* the client's line, which the proxy has denied without asking */
    JOB_RETRACT, /* the proxy denied the client's last line, whatever the answer to it */
    JOB_GAP,
    JOB_TOOLS,        /* these three have a tool list. This one is for the call that follows */
    JOB_CHOOSE_TOOLS, /* the text is that of mcp_choose_tools() */
    JOB_REVIEW_TOOLS, /* see mcp_worker_take_outdated() */
};

enum mcp_verdict {
    MCP_PASS,
    MCP_OUTDATED, /* only a JOB_REVIEW_TOOLS has it */
    MCP_REPLACE,  /* the text goes to the client, and the line nowhere */
    MCP_MISUSED,  /* the text is the cause, as for the next */
    MCP_FAILED,
    MCP_LATE, /* no answer came in time */
};

/* Borrows the options. A wait ends early once `stop` is readable. The caller must be the process's
 * only thread, and must not have used GLib's random numbers, which each worker would repeat. */
struct mcp_worker *mcp_worker_new(const struct mcp_options *options, int stop);

/* Lets it end the task, and frees it. It fails if records are missing, or are still on their way.
 */
MUST_CHECK bool mcp_worker_finish(struct mcp_worker *worker, GError **error);

/* Queues a job, whose answer is of no interest. */
void mcp_worker_post(struct mcp_worker *worker, enum mcp_job job, struct bytes line);

/* Queues a job, and waits for its answer until that monotonic time. */
enum mcp_verdict mcp_worker_ask(struct mcp_worker *worker, enum mcp_job job, struct bytes line,
                                int64_t deadline, GString *text);

/* Whether it has yet to catch up after a late answer. */
bool mcp_worker_is_behind(const struct mcp_worker *worker);

/* Whether it has answered every job. */
bool mcp_worker_is_idle(const struct mcp_worker *worker);

/* Whether a review has found, since the last call of this, that other tools should be shown. */
bool mcp_worker_take_outdated(struct mcp_worker *worker);

/* For the caller's poll(). When that reports anything, call mcp_worker_transfer(). */
struct pollfd mcp_worker_events(const struct mcp_worker *worker);
void mcp_worker_transfer(struct mcp_worker *worker);
