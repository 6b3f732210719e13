#include "policy/moment.h"

/* A version says more than a clock, and the version of a layer that did not refuse says most. */
static int weight_of(const struct event *event)
{
    return (event_has(event, FIELD_RATCHET) ? 2 : 0) + (event_refuses(event) ? 0 : 1);
}

struct moment moment_of_action(const struct event *const *events, size_t count, int64_t skew)
{
    struct moment moment = moment_of_event(events[0], skew);
    for (size_t i = 1; i < count; i++) {
        int64_t lead = weight_of(events[i]) - weight_of(moment.event);
        lead = lead ? lead : event_ratchet(events[i]) - event_ratchet(moment.event);
        if (lead > 0 || (lead == 0 && records_compare_by_time(events[i], moment.event) < 0))
            moment.event = events[i];
        moment.time = MIN(moment.time, event_time(events[i]));
    }
    return moment;
}
