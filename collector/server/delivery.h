/* Takes a request's body through the intake to one commit, and says what became of its events. */
#pragma once

#include "collector/server/call.h"

/* Decodes on the calling thread, and finishes the request on the committer's (S1, S2). `mapping`
 * may be NULL. Neither it nor the format is needed after the return. */
void deliver(struct call *call, const struct source_format *format, const struct mapping *mapping);
