/* Times as people type them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Reads what an event's time may be; an age such as 90s, 15m, 2h, 7d or 2w; `now`; or `today`,
 * `yesterday` or a date, which mean the start of that day in UTC, the zone of every time that aalog
 * prints. Anything else is ERROR_USAGE. */
MUST_CHECK bool when_parse(const char *text, int64_t now, int64_t *time, GError **error);
