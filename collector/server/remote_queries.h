/* The route for remote readers. It limits how many queries run at once, and gives each a thread
 * that runs answer_stream_run(). */
#pragma once

#include "collector/server/call.h"

/* All of these belong to the loop's thread. Freeing waits for the running queries, which
 * end once the service is draining. */
struct remote_queries *remote_queries_new(void);
void remote_queries_free(struct remote_queries *queries);

void remote_query_take(struct call *call);
bool remote_query_check(struct call *call);
