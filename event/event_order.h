/* Which of two events came first, when their sources' clocks may differ. */
#pragma once

#include "event/event.h"

/* How far two sources' clocks are assumed to differ, unless the user says otherwise. */
#define DEFAULT_SKEW (2 * G_TIME_SPAN_SECOND)

#define ORDER_FIELDS                                                          \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_SEQ) | \
     FIELD_BIT(FIELD_RATCHET))

enum order {
    ORDER_BEFORE = -1,
    ORDER_UNSURE,
    ORDER_AFTER,
};

/* Whether `left` came before or after `right`. Within a source, `seq` decides, and then `time`.
 * Between sources, the times must differ by more than `skew` microseconds. Ratchet versions outrank
 * both, and are the caller's to compare. */
enum order order_of(const struct event *left, const struct event *right, int64_t skew);

/* The same, against a time that was read on the clock of `clock`'s source. */
enum order order_to_time(const struct event *record, int64_t time, const struct event *clock,
                         int64_t skew);

/* A total order: by time, then `seq`, and only then by place in the log. */
int records_compare_by_time(const struct event *left, const struct event *right);
int record_pointers_by_time(const void *left, const void *right); /* the same, for sorting */

/* For sorting records into log order. */
int record_pointers_by_index(const void *left, const void *right);
