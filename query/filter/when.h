/* Times as people type them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Reads what an event's time may be; `now`; an age such as 15min or 7d; or a day (`today`,
 * `yesterday`, a weekday or a date), which a time of day and a zone may follow. A day without a
 * zone is in UTC, as is every time that aalog prints. A time of day needs a zone unless this
 * machine's is UTC. Anything else is ERROR_USAGE. */
MUST_CHECK bool when_parse(const char *text, int64_t now, int64_t *time, GError **error);
