/* Actions over time, in a fixed number of buckets that widen to fit. The result does not depend on
 * the order in which actions are added. A zeroed activity is ready. */
#pragma once

#include "query/runs/action.h"

enum {
    BUCKETS_MAX = 72
};

struct bucket {
    uint64_t allowed[EFFECT_COUNT]; /* but for those that failed or timed out */
    uint64_t failed, timed_out, denied, undecided;
};

struct activity {
    int64_t width;       /* in microseconds; 0 until there is an action */
    int64_t first, last; /* bucket n begins at n * width */
    struct bucket ring[BUCKETS_MAX];
};

void activity_add(struct activity *activity, const struct action *action);

/* `number` is from `first` to `last`. */
const struct bucket *activity_bucket(const struct activity *activity, int64_t number);
