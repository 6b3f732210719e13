/* Parses and formats timestamps, which are microseconds since the epoch, in the years 0001 to
 * 9999. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    TIMESTAMP_SIZE = sizeof "2026-03-01T02:00:00.000000Z"
};

/* Parses RFC 3339 with any offset, or an epoch number as below. The error names the cause and does
 * not quote the input. */
MUST_CHECK bool timestamp_parse(const char *text, size_t size, int64_t *time, GError **error);

/* Writes UTC with six decimals, and returns `out`. */
char *timestamp_format(int64_t time, char out[TIMESTAMP_SIZE]);

/* Converts an epoch number, whose unit (s, ms, us or ns) is inferred from its magnitude. */
MUST_CHECK bool timestamp_from_epoch(int64_t epoch, int64_t *time, GError **error);
