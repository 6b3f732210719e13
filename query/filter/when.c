#include "query/filter/when.h"

#include "base/duration.h"
#include "event/timestamp.h"

#include <string.h>

static bool parse_age(const char *text, int64_t now, int64_t *time)
{
    int64_t age = 0;
    if (!duration_parse(text, &age))
        return false;
    *time = now - age;
    return true;
}

static bool parse_word(const char *text, int64_t now, int64_t *time)
{
    const int64_t today = now - now % G_TIME_SPAN_DAY;
    if (g_ascii_strcasecmp(text, "now") == 0)
        *time = now;
    else if (g_ascii_strcasecmp(text, "today") == 0)
        *time = today;
    else if (g_ascii_strcasecmp(text, "yesterday") == 0)
        *time = today - G_TIME_SPAN_DAY;
    else
        return false;
    return true;
}

bool when_parse(const char *text, int64_t now, int64_t *time, GError **error)
{
    if (parse_word(text, now, time) || parse_age(text, now, time))
        return true;
    const bool is_date = g_pattern_match_simple("???\?-?\?-??", text);
    g_autofree char *full = g_strconcat(text, is_date ? "T00:00:00Z" : "", NULL);
    g_autoptr(GError) cause = NULL;
    if (timestamp_parse(full, strlen(full), time, &cause))
        return true;
    return fail(error, ERROR_USAGE,
                "\"%s\": %s (try 2h, yesterday, 2026-03-01 or 2026-03-01T02:00:00Z)", text,
                cause->message);
}
