/* How many of some allowed actions did not succeed. One that timed out may still have happened. */
#pragma once

#include "event/event.h"

struct failures {
    uint64_t failed, timed_out;
};

static inline void failures_add(struct failures *failures, const struct event *joined)
{
    failures->failed += event_number(joined, FIELD_OUTCOME) == OUTCOME_FAILURE;
    failures->timed_out += event_number(joined, FIELD_OUTCOME) == OUTCOME_TIMEOUT;
}
