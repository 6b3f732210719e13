/* Parses timestamps that have no time zone, in the zone of this process. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Remembers the last timestamp, to resolve ambiguous ones. Zero it before a log's first line. */
struct local_clock {
    int64_t previous; /* in seconds since the epoch */
};

struct local_time {
    int32_t offset;    /* from UTC, in seconds */
    bool is_ambiguous; /* it lies in the hour that repeats when summer time ends */
};

/* Reads 2026-03-01T02:00:00.123. An ambiguous time is taken as the earlier of the two, unless the
 * clock has already passed that. */
MUST_CHECK bool local_clock_read(struct local_clock *clock, const char *text,
                                 struct local_time *time);
