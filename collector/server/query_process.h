/* Runs one remote query in a new process of this program, so that neither a crash nor a lack of
 * memory ends `serve`. The process prints into two pipes, and blocks when they are full, so a slow
 * reader costs no memory. */
#pragma once

#include "collector/server/access_record.h"

struct query_process {
    int results, diagnostics; /* the pipes' reading ends; -1 once they are closed */
    GPid id;
};

/* After a failure there is nothing to finish. */
MUST_CHECK bool query_process_start(struct query_process *self, const struct remote_query *query,
                                    GError **error);

/* Waits for the process, which is first killed unless its pipes have ended. False if it did not
 * exit by itself. */
bool query_process_finish(struct query_process *self, uint8_t *status);
