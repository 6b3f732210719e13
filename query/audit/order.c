#include "query/audit/rule.h"

static enum order order_beyond(int64_t difference, int64_t margin)
{
    if (difference < -margin)
        return ORDER_BEFORE;
    return difference > margin ? ORDER_AFTER : ORDER_UNSURE;
}

enum order order_of(const struct event *left, const struct event *right, int64_t skew)
{
    const int64_t elapsed = event_time(left) - event_time(right);
    if (g_strcmp0(event_text(left, FIELD_SOURCE), event_text(right, FIELD_SOURCE)) != 0)
        return order_beyond(elapsed, skew);
    const bool counted = event_has(left, FIELD_SEQ) && event_has(right, FIELD_SEQ);
    const int64_t steps =
        counted ? event_number(left, FIELD_SEQ) - event_number(right, FIELD_SEQ) : 0;
    return order_beyond(steps != 0 ? steps : elapsed, 0);
}
