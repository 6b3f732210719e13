/* The test behind the rule `private-address`, for those who decide. */
#pragma once

#include "policy/task_state.h"

/* Whether a request goes by a name to a private address, and no grant marked `private` excuses it.
 * The event must have an `address`. It is unknown for one that is no IP address. */
enum match reaches_private_address(const struct task_state *task, const struct event *asked);
