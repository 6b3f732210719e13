/* Parses durations as they are written in flags and configuration files. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Reads 90s, 15m, 15min, 2h, 7d, 2w, 6mo or 7y as microseconds. A month is 31 days, a year 366. */
bool duration_parse(const char *text, int64_t *span);

/* Also reads 500ms, 1.5s, and a bare number of seconds. */
bool duration_parse_precise(const char *text, int64_t *span);

/* Refuses the unit `m`, with ERROR_USAGE. For a duration that decides a removal, where minutes
 * taken for months would destroy records. */
MUST_CHECK bool duration_check_unambiguous(const char *text, GError **error);
