/* Times are microseconds since the epoch, from the year 0001 to 9999. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    TIMESTAMP_SIZE = sizeof "2026-03-01T02:00:00.000000Z"
};

/* Reads RFC 3339 with any offset, or an epoch number whose size tells its unit. The error names
 * the cause and does not repeat the text. */
MUST_CHECK bool timestamp_parse(const char *text, size_t size, int64_t *time, GError **error);

/* Writes UTC with six decimals, and returns `out`. */
char *timestamp_format(int64_t time, char out[TIMESTAMP_SIZE]);

/* Reads an epoch number whose size tells its unit. */
MUST_CHECK bool timestamp_from_epoch(int64_t epoch, int64_t *time, GError **error);
