/* The events with which a call was decided. A shell line changes the very links and folders by
 * which its targets were placed, so its outcome is given to those targets, and not placed anew. */
#pragma once

#include "enforce/gate_internal.h"

/* New events for the same programs and targets as the call's latest decision had, without its
 * verdict. The first has the result as its payload. Empty if that decision is no longer known. They
 * live in the arena; the caller frees the array. */
GPtrArray *decided_call_repeat(struct gate *gate, const char *request, const char *params,
                               struct bytes result, struct arena *arena);
