#include "query/filter/when.h"

#include "base/duration.h"
#include "event/timestamp.h"

#include <string.h>
#include <time.h>

/* For strptime(). None of them can be mistaken for another, as 03/01/2026 could. */
static const char *const day_layouts[] = {
    "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y", "%b %d %Y",
};

enum {
    YEAR_MIN = 1000, /* so that 1.3.26 is not in the year 26 */
    TM_YEAR_BASE = 1900,
};

/* The last word, if it is not the only one. */
static const char *last_word(const char *text)
{
    const char *space = strrchr(text, ' ');
    return space ? space + 1 : NULL;
}

/* Cuts a zone off the end of the text. NULL if none is there. Only a name with a slash, an offset
 * or UTC counts: an abbreviation such as CST means several zones. */
static GTimeZone *take_zone(char *text)
{
    const char *word = last_word(text);
    GTimeZone *zone = NULL;
    if (word && g_ascii_strcasecmp(word, "local") == 0)
        zone = g_time_zone_new_local();
    else if (word && g_ascii_strcasecmp(word, "UTC") == 0)
        zone = g_time_zone_new_utc();
    else if (word && g_regex_match_simple("^([+-][0-9:]+|\\pL+(/[\\w+-]+)+)$", word, 0, 0))
        zone = g_time_zone_new_identifier(word);
    if (zone)
        text[word - text - 1] = '\0';
    return zone;
}

/* Returns what follows `today`, `yesterday` or a weekday, or NULL. A weekday is the latest one. */
static const char *read_days_ago(const char *text, GDateTime *now, int *days)
{
    static const char *const words[] = { "today", "yesterday" };
    for (*days = 0; *days < (int)G_N_ELEMENTS(words); ++*days)
        if (g_ascii_strncasecmp(text, words[*days], strlen(words[*days])) == 0)
            return text + strlen(words[*days]);
    struct tm day = { 0 };
    const char *rest = strptime(text, "%a", &day);
    *days = (g_date_time_get_day_of_week(now) + 7 - day.tm_wday) % 7;
    return rest;
}

/* Returns what follows the day, or NULL. */
static const char *read_day(const char *text, GDateTime *now, struct tm *day)
{
    int days = 0;
    const char *rest = read_days_ago(text, now, &days);
    if (rest) {
        g_autoptr(GDateTime) then = g_date_time_add_days(now, -days);
        day->tm_year = g_date_time_get_year(then) - TM_YEAR_BASE;
        day->tm_mon = g_date_time_get_month(then) - 1;
        day->tm_mday = g_date_time_get_day_of_month(then);
        return rest;
    }
    for (size_t i = 0; !rest && i < G_N_ELEMENTS(day_layouts); i++)
        rest = strptime(text, day_layouts[i], day);
    return day->tm_year + TM_YEAR_BASE >= YEAR_MIN ? rest : NULL;
}

static bool read_time_of_day(const char *text, struct tm *day)
{
    const char *rest = *text == ' ' || *text == 'T' ? strptime(text + 1, "%H:%M", day) : NULL;
    rest = rest && *rest == ':' ? strptime(rest, ":%S", day) : rest;
    return rest && *rest == '\0';
}

/* NULL if the text is no day. `clock` is set to its time of day, with the separator, or to "". */
static GDateTime *read_calendar(const char *text, GTimeZone *zone, int64_t now, const char **clock)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(now / G_TIME_SPAN_SECOND);
    g_autoptr(GDateTime) there = g_date_time_to_timezone(utc, zone);
    struct tm day = { 0 };
    *clock = read_day(text, there, &day);
    if (!*clock || (**clock && !read_time_of_day(*clock, &day)))
        return NULL;
    return g_date_time_new(zone, day.tm_year + TM_YEAR_BASE, day.tm_mon + 1, day.tm_mday,
                           day.tm_hour, day.tm_min, day.tm_sec);
}

static bool is_utc_here(GDateTime *time)
{
    g_autoptr(GDateTime) local = g_date_time_to_local(time);
    return local && g_date_time_get_utc_offset(local) == 0;
}

static bool parse_relative(const char *text, int64_t now, int64_t *time)
{
    int64_t age = 0;
    if (g_ascii_strcasecmp(text, "now") != 0 && !duration_parse(text, &age))
        return false;
    *time = now - age;
    return true;
}

bool when_parse(const char *text, int64_t now, int64_t *time, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *words = g_strstrip(g_strdup(text));
    if (g_regex_match_simple("^(19|20)\\d\\d((\\d\\d){0,2}|\\d{8}|\\d{10})$", words, G_REGEX_RAW,
                             0))
        return fail(
            error, ERROR_USAGE,
            "\"%s\" looks like a date, but a number counts from 1970: write a date as 2026-03-01",
            words);
    if (parse_relative(words, now, time) || timestamp_parse(words, strlen(words), time, &cause))
        return true;
    g_autoptr(GTimeZone) named = take_zone(words);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    const char *clock = NULL;
    g_autoptr(GDateTime) read = read_calendar(words, named ? named : utc, now, &clock);
    if (!read)
        return fail(error, ERROR_USAGE,
                    "\"%s\": %s (try 2h, tuesday, 2026-03-01, '2026-03-01 14:30 local' or "
                    "2026-03-01T02:00:00Z)",
                    text, cause->message);
    /* With a T it is a timestamp that lost its zone, and could be from any machine. */
    if (*clock && !named && (*clock == 'T' || !is_utc_here(read)))
        return fail(error, ERROR_USAGE, "\"%s\" names no time zone: write '%s local' or '%s UTC'",
                    text, text, text);
    *time = g_date_time_to_unix(read) * G_TIME_SPAN_SECOND;
    return true;
}
