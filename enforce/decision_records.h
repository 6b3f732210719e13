/* What a harness and the decision endpoint both record of a decision. */
#pragma once

#include "policy/call_decision.h"

/* A target's `rule`, or NULL. An entry of `deny` denies the whole call. */
const struct grant *call_decision_rule(const struct call_decision *call,
                                       const struct call_target *target);

/* Completes a `ratchet` event that removes these grants, and its `ratchet.ack`, which must both
 * name their component already. Returns the new version. Without `removes` it lists no grants. */
int64_t transition_fill(struct event *transition, struct event *ack, const struct task_state *task,
                        const GPtrArray *removes, struct arena *arena);
