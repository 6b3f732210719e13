/* Takes requests from the loop to the threads of their lanes, and brings them back. */
#pragma once

#include "collector/server/call.h"

/* The workers_ functions belong to the loop's thread. */
struct workers *workers_new(struct event_base *loop);

/* Waits for the requests that are being handled, and refuses those that wait. Free the workers
 * after this, once nothing else can finish a request. */
void workers_stop(struct workers *workers);
void workers_free(struct workers *workers);

/* Has the route handle the request, or answers 503 if too many of its token's are waiting. */
void workers_take(struct workers *workers, struct call *call);

/* From LANE_DECODE: has the route handle the request again, in LANE_DECODE_LARGE. */
void call_move_to_large_lane(struct call *call);

/* Gives a request that has its answer back to the loop, which replies. Any thread may call. */
void call_finish(struct call *call);
