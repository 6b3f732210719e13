/* Short strings for people, returned by value: printf("%s", format_count(n).text). */
#pragma once

#include <stdint.h>

struct phrase {
    char text[80];
};

struct phrase format_count(uint64_t count);                    /* 12,345 */
struct phrase format_count_if_any(uint64_t count);             /* empty for 0 */
struct phrase format_plural(uint64_t count, const char *noun); /* 1 task, 2 tasks */
struct phrase format_seconds(int64_t seconds);                 /* 90s, 15min, 2h, 365d */
struct phrase format_percent(double share);                    /* 2.5% for 0.025 */
struct phrase format_bytes(uint64_t bytes);                    /* 1.2 MB */
