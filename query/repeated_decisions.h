/* The join takes a source's decisions under one `request` for one action until an outcome closes
 * it, but each of them spends a budget. This finds the uses that the actions leave uncounted. */
#pragma once

#include "policy/grant.h"
#include "query/history.h"

/* It lives in the arena. */
struct repeated_decisions *repeated_decisions_new(const struct run *run, struct arena *arena);

/* Takes each event of the run's actions once, in order. True if it is a further use, since its
 * source has now allowed the request under one `rule` more often than the request has uses. Then
 * `added` is what it surely spends. */
bool repeated_decisions_take(struct repeated_decisions *repeats, const struct action *action,
                             const struct event *event, struct amounts *added);
