/* The route for remote readers. Each question has a thread, which relays what a process answers. */
#pragma once

#include "collector/server/call.h"

/* All of these belong to the loop's thread. Freeing waits for the answers that are under way, which
 * end once the service is draining. */
struct questions *questions_new(void);
void questions_free(struct questions *questions);

void question_take(struct call *call);
