/* Where a draft's `max_seconds` would have stopped a past run. A limit that the run's own version
 * had too is not the draft's doing. */
#pragma once

#include "policy/template.h"
#include "query/history.h"

/* The first allowed action of an ended run that comes after the draft's `max_seconds`, else its end
 * if that does, else NULL. `own` may be NULL. */
const struct event *first_past_new_deadline(const struct run *run, const struct template *own,
                                            const struct template *draft);
