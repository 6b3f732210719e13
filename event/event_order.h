/* Which of two events came first, when their sources' clocks may differ. */
#pragma once

#include "event/event.h"

/* How far two sources' clocks are assumed to differ, unless the user says otherwise. */
#define DEFAULT_SKEW (2 * G_TIME_SPAN_SECOND)

#define ORDER_FIELDS                                                          \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_SEQ) | \
     FIELD_BIT(FIELD_RATCHET) | FIELD_BIT(FIELD_ATTRS))

/* Names the counter that an event's `seq` is from, where machines share a source. The name is
 * unique in the whole log, and such a counter never restarts. */
#define COUNTER_ATTR "seq_counter"

/* NULL where the event has none, and its source stands for its counter and its clock. */
static inline const char *event_counter(const struct event *event)
{
    return event_attr(event, COUNTER_ATTR);
}

/* Whether both have the same source and counter, and so were timed by one clock. */
bool events_share_clock(const struct event *left, const struct event *right);

/* A text that just such events share, for a key. The caller frees it. */
char *event_clock_key(const struct event *event);

enum order {
    ORDER_BEFORE = -1,
    ORDER_UNSURE,
    ORDER_AFTER,
};

/* Whether `left` came before or after `right`. If they share a clock, `seq` decides, and then
 * `time`. Otherwise the times must differ by more than `skew` microseconds. Ratchet versions
 * outrank both, and are the caller's to compare. */
enum order order_of(const struct event *left, const struct event *right, int64_t skew);

/* An event that has only a time, as read on the clock that timed `clock`, from which it borrows. */
struct event event_at_time(int64_t time, const struct event *clock);

/* order_of() against such an event. */
enum order order_to_time(const struct event *record, int64_t time, const struct event *clock,
                         int64_t skew);

/* A total order: by time, then `seq`, and only then by place in the log. */
int records_compare_by_time(const struct event *left, const struct event *right);
int record_pointers_by_time(const void *left, const void *right); /* the same, for sorting */

/* For sorting records into log order. */
int record_pointers_by_index(const void *left, const void *right);
