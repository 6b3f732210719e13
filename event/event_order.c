#include "event/event_order.h"

#include "base/order.h"

static enum order order_beyond(int64_t difference, int64_t margin)
{
    if (difference < -margin)
        return ORDER_BEFORE;
    return difference > margin ? ORDER_AFTER : ORDER_UNSURE;
}

bool events_share_clock(const struct event *left, const struct event *right)
{
    return g_strcmp0(event_text(left, FIELD_SOURCE), event_text(right, FIELD_SOURCE)) == 0 &&
           g_strcmp0(event_counter(left), event_counter(right)) == 0;
}

char *event_clock_key(const struct event *event)
{
    const char *source = event_text(event, FIELD_SOURCE);
    /* 0xff is in no UTF-8. */
    return g_strconcat(source ? source : "", "\xff", event_counter(event), NULL);
}

enum order order_of(const struct event *left, const struct event *right, int64_t skew)
{
    const int64_t elapsed = event_time(left) - event_time(right);
    if (!events_share_clock(left, right))
        return order_beyond(elapsed, skew);
    const bool counted = event_has(left, FIELD_SEQ) && event_has(right, FIELD_SEQ);
    const int64_t steps =
        counted ? event_number(left, FIELD_SEQ) - event_number(right, FIELD_SEQ) : 0;
    return order_beyond(steps != 0 ? steps : elapsed, 0);
}

struct event event_at_time(int64_t time, const struct event *clock)
{
    struct event moment = *clock;
    moment.present &= FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_ATTRS);
    event_set_number(&moment, FIELD_TIME, time);
    return moment;
}

enum order order_to_time(const struct event *record, int64_t time, const struct event *clock,
                         int64_t skew)
{
    const struct event moment = event_at_time(time, clock);
    return order_of(record, &moment, skew);
}

int records_compare_by_time(const struct event *left, const struct event *right)
{
    int order = COMPARE(event_time(left), event_time(right));
    if (order == 0)
        order = COMPARE(event_number(left, FIELD_SEQ), event_number(right, FIELD_SEQ));
    return order ? order : COMPARE(event_index(left), event_index(right));
}

int record_pointers_by_time(const void *left, const void *right)
{
    return records_compare_by_time(*(const struct event *const *)left,
                                   *(const struct event *const *)right);
}

int record_pointers_by_index(const void *left, const void *right)
{
    return COMPARE(event_index(*(const struct event *const *)left),
                   event_index(*(const struct event *const *)right));
}
