/* The limits of a draft, other than its grants, that would have stopped a past run. A limit that
 * the run's own version had too is not the draft's doing. */
#pragma once

#include "policy/policy_decision.h"
#include "query/history.h"

/* Whether the action would wait for a person `now`, did not `then`, and was not approved. */
bool lacks_new_approval(const struct task_state *task, const struct action *action,
                        const struct policy_decision *now, const struct policy_decision *then);

/* The first allowed action of an ended run that comes after the draft's `max_seconds`, else its end
 * if that does, else NULL. `own` may be NULL. */
const struct event *first_past_new_deadline(const struct run *run, const struct template *own,
                                            const struct template *draft);
