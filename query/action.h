/* The action join: from the events that several components report, to what happened once. */
#pragma once

#include "event/event.h"

enum verdict {
    VERDICT_UNDECIDED,
    VERDICT_ALLOWED,
    VERDICT_DENIED,
};

struct action {
    /* The action as one record: kind `action`, the earliest `time`, the `index` of its first event,
     * its attribution, operation, effect, resource, recipient, outcome and largest volumes, and
     * the `decision`, `reason` and `rule` that settled it. */
    struct event joined;
    enum verdict verdict;
    /* The enforcement points' events, in log order. The model's are never among them. */
    const struct event *const *events;
    size_t event_count;
};

/* Joins the action events among one task's attributed records, which are in log order. The result
 * is in order of time, lives in the arena, and borrows from the records. */
const struct action *actions_join(const struct event *const *records, size_t record_count,
                                  struct arena *arena, size_t *action_count);
