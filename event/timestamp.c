#include "event/timestamp.h"

#include "base/json/json_decimal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)
#define EARLIEST (-DAYS_BEFORE_EPOCH * MICROS_PER_DAY)
#define LATEST (INT64_C(253402300800) * MICROS_PER_SECOND - 1)

enum {
    DAYS_BEFORE_EPOCH = 719162, /* from 0001-01-01 */
    DAYS_FROM_MARCH = 306,      /* from 0000-03-01 to 0001-01-01 */
    DAYS_PER_ERA = 146097,      /* 400 years */
    DATE_TIME_LENGTH = sizeof "2026-03-01T02:00:00" - 1,
};

/* The calendar is arithmetic here, because each record's times are read and written on the hot
 * path. Years start in March, which puts the leap day last. */
static int64_t days_since_epoch(int year, int month, int day)
{
    const int64_t years = year - (month <= 2);
    const int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return years * 365 + years / 4 - years / 100 + years / 400 + day_of_year - DAYS_FROM_MARCH -
           DAYS_BEFORE_EPOCH;
}

/* Two digits, or a value that is too large for any part of a time. */
static int two_digits(const char *at)
{
    const unsigned tens = (unsigned)at[0] - '0';
    const unsigned ones = (unsigned)at[1] - '0';
    return tens <= 9 && ones <= 9 ? (int)(tens * 10 + ones) : 10000;
}

static bool fail_syntax(GError **error)
{
    return fail(error, ERROR_INPUT,
                "not a time; use RFC 3339, as in 2026-03-01T02:00:00Z, or an epoch number");
}

static bool fail_range(GError **error)
{
    return fail(error, ERROR_INPUT, "the time is outside the years 0001 to 9999");
}

static bool parse_zone(const char *at, size_t size, int64_t *offset, GError **error)
{
    *offset = 0;
    if (size == 0)
        return fail(error, ERROR_INPUT,
                    "the time has no time zone; add Z or an offset such as +02:00");
    if (size == 1 && (*at == 'Z' || *at == 'z'))
        return true;

    /* PostgreSQL writes +02 and strftime +0200. */
    const bool shaped = size == 3 || size == 5 || (size == 6 && at[3] == ':');
    if (!shaped || (*at != '+' && *at != '-'))
        return fail_syntax(error);
    const int hours = two_digits(at + 1);
    const int minutes = size > 3 ? two_digits(at + size - 2) : 0;
    if (hours > 23 || minutes > 59)
        return fail(error, ERROR_INPUT, "the time has an offset that does not exist");
    *offset = (*at == '-' ? -60 : 60) * MICROS_PER_SECOND * (hours * 60 + minutes);
    return true;
}

/* Steps over a fraction of a second, if there is one, and returns its whole microseconds. */
static int take_fraction(const char **at, const char *end)
{
    int micros = 0;
    if (end - *at < 2 || **at != '.' || !g_ascii_isdigit((*at)[1]))
        return 0;
    for (int unit = 100000; ++*at < end && g_ascii_isdigit(**at); unit /= 10)
        micros += (**at - '0') * unit;
    return micros;
}

static bool looks_like_rfc3339(const char *text, size_t size)
{
    return size >= DATE_TIME_LENGTH && text[4] == '-' && text[7] == '-' &&
           (text[10] == 'T' || text[10] == 't' || text[10] == ' ') && text[13] == ':' &&
           text[16] == ':';
}

static bool parse_rfc3339(const char *text, size_t size, int64_t *time, GError **error)
{
    const int year = two_digits(text) * 100 + two_digits(text + 2);
    const int month = two_digits(text + 5);
    const int day = two_digits(text + 8);
    const int hour = two_digits(text + 11);
    const int minute = two_digits(text + 14);
    const int second = two_digits(text + 17);
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 ||
        second > 60 ||
        (day > 28 && day > g_date_get_days_in_month((GDateMonth)month, (GDateYear)year)))
        return fail(error, ERROR_INPUT, "the date or the time of day does not exist");

    const char *at = text + DATE_TIME_LENGTH;
    const int fraction = take_fraction(&at, text + size);
    int64_t offset = 0;
    if (!parse_zone(at, (size_t)(text + size - at), &offset, error))
        return false;

    /* A leap second stays in its minute, as the last microsecond. */
    const int64_t in_minute =
        MIN(second * MICROS_PER_SECOND + fraction, 60 * MICROS_PER_SECOND - 1);
    *time = days_since_epoch(year, month, day) * MICROS_PER_DAY +
            MICROS_PER_SECOND * 60 * (hour * 60 + minute) + in_minute - offset;
    return true;
}

/* The power of ten that turns an epoch number into microseconds. */
static int epoch_shift(const struct decimal *epoch)
{
    if (epoch->negative || epoch->magnitude <= 11)
        return 6;
    if (epoch->magnitude <= 14)
        return 3;
    return epoch->magnitude <= 17 ? 0 : -3;
}

bool timestamp_parse(const char *text, size_t size, int64_t *time, GError **error)
{
    struct decimal epoch;
    bool exact = false;
    if (looks_like_rfc3339(text, size)) {
        if (!parse_rfc3339(text, size, time, error))
            return false;
    } else if (!decimal_parse(text, size, &epoch)) {
        return fail_syntax(error);
    } else if (!decimal_scale(&epoch, epoch_shift(&epoch), time, &exact)) {
        return fail_range(error);
    }
    return (*time >= EARLIEST && *time <= LATEST) || fail_range(error);
}

bool timestamp_from_epoch(int64_t epoch, int64_t *time, GError **error)
{
    char digits[sizeof "-9223372036854775808"];
    const int size = snprintf(digits, sizeof digits, "%" PRId64, epoch);
    return timestamp_parse(digits, (size_t)size, time, error);
}

static void put_two_digits(char *out, uint32_t value)
{
    out[0] = (char)('0' + value / 10);
    out[1] = (char)('0' + value % 10);
}

static void put_date(char *out, uint32_t days_since_year_one)
{
    const uint32_t quarter_days = 4 * (days_since_year_one + DAYS_FROM_MARCH) + 3;
    const uint32_t in_century = quarter_days % DAYS_PER_ERA | 3;
    const uint32_t day_of_year = in_century % 1461 / 4;
    const uint32_t month = (5 * day_of_year + 2) / 153;
    const uint32_t year = quarter_days / DAYS_PER_ERA * 100 + in_century / 1461 + (month >= 10);
    put_two_digits(out, year / 100);
    put_two_digits(out + 2, year % 100);
    put_two_digits(out + 5, month < 10 ? month + 3 : month - 9);
    put_two_digits(out + 8, day_of_year - (153 * month + 2) / 5 + 1);
}

char *timestamp_format(int64_t time, char out[TIMESTAMP_SIZE])
{
    const uint64_t since_year_one = (uint64_t)(CLAMP(time, EARLIEST, LATEST) - EARLIEST);
    const uint32_t seconds = (uint32_t)(since_year_one % MICROS_PER_DAY / MICROS_PER_SECOND);
    const uint32_t micros = (uint32_t)(since_year_one % MICROS_PER_SECOND);
    memcpy(out, "YYYY-MM-DDThh:mm:ss.uuuuuuZ", TIMESTAMP_SIZE);
    put_date(out, (uint32_t)(since_year_one / MICROS_PER_DAY));
    put_two_digits(out + 11, seconds / 3600);
    put_two_digits(out + 14, seconds / 60 % 60);
    put_two_digits(out + 17, seconds % 60);
    put_two_digits(out + 20, micros / 10000);
    put_two_digits(out + 22, micros / 100 % 100);
    put_two_digits(out + 24, micros % 100);
    return out;
}
