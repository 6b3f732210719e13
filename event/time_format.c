#include "event/time_format.h"

#include "event/timestamp.h"

enum {
    DAY_LENGTH = sizeof "2026-03-01" - 1,
    CLOCK_LENGTH = sizeof "02:00:00" - 1,
};

struct phrase format_time(int64_t time)
{
    char full[TIMESTAMP_SIZE];
    timestamp_format(time, full);
    struct phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%.10s %.8sZ", full, strchr(full, 'T') + 1);
    return phrase;
}

struct phrase format_day(int64_t time)
{
    struct phrase day = format_time(time);
    day.text[DAY_LENGTH] = '\0';
    return day;
}

struct phrase format_clock(int64_t time)
{
    struct phrase clock;
    g_strlcpy(clock.text, format_time(time).text + DAY_LENGTH + 1, CLOCK_LENGTH + 1);
    return clock;
}
