/* Runs one remote query on a new thread of low priority. The thread prints into two pipes, and
 * blocks when they are full, so a slow reader costs no memory. */
#pragma once

#include "collector/server/access_record.h"

struct query_thread {
    int results, diagnostics; /* the pipes' reading ends; -1 once they are closed */
    /* The rest is private. */
    const struct remote_query *query;
    GThread *thread;
    struct output out;
    _Atomic bool cancelled;
    uint8_t status;
};

/* Borrows the query. After a failure there is nothing to finish. */
MUST_CHECK bool query_thread_start(struct query_thread *self, const struct remote_query *query,
                                   GError **error);

/* Cancels the query if it is still running, waits for the thread, and returns the exit status. */
uint8_t query_thread_finish(struct query_thread *self);
