/* Where the log's order is better evidence than two machines' clocks. */
#pragma once

#include "policy/ratchet_index.h"

/* Whether the search found a record that surely came before `moment`; neither is offline. A harness
 * that numbers its events has its decision stored before it acts. So against another machine's
 * record, the log's order must agree with the clocks. */
static inline bool was_reached_before(struct reached reached, const struct event *moment)
{
    if (reached.order != ORDER_BEFORE)
        return false;
    return (!event_counter(reached.record) && !event_counter(moment)) ||
           events_share_clock(reached.record, moment) ||
           event_index(reached.record) < event_index(moment);
}
