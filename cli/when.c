#include "cli/when.h"

#include "event/timestamp.h"

#include <string.h>

enum {
    AGE_MAX = 10 * 1000 * 1000 /* of any unit; more weeks would overflow */
};

static const struct {
    const char *suffix;
    int64_t span;
} units[] = {
    { "s", G_TIME_SPAN_SECOND }, { "m", G_TIME_SPAN_MINUTE },  { "h", G_TIME_SPAN_HOUR },
    { "d", G_TIME_SPAN_DAY },    { "w", 7 * G_TIME_SPAN_DAY },
};

static bool parse_age(const char *text, int64_t now, int64_t *time)
{
    char *suffix = NULL;
    const uint64_t count = g_ascii_strtoull(text, &suffix, 10);
    if (!g_ascii_isdigit(text[0]) || count > AGE_MAX)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_equal(suffix, units[i].suffix)) {
            *time = now - (int64_t)count * units[i].span;
            return true;
        }
    }
    return false;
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
