/* Parses durations as they are written in flags and configuration files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads 90s, 15m, 2h, 7d or 2w as microseconds. */
bool duration_parse(const char *text, int64_t *span);

/* Also reads 500ms, 1.5s, and a bare number of seconds. */
bool duration_parse_precise(const char *text, int64_t *span);
