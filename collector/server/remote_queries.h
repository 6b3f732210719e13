/* The route for remote readers. Each question has a thread, which relays what a process answers. */
#pragma once

#include "collector/server/call.h"

/* All of these belong to the loop's thread. Freeing waits for the answers that are under way, which
 * end once the service is draining. */
struct remote_queries *remote_queries_new(void);
void remote_queries_free(struct remote_queries *queries);

void remote_query_take(struct call *call);
