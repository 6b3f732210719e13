#include "base/duration.h"

#include <glib.h>
#include <string.h>

enum {
    COUNT_MAX = 10 * 1000 * 1000, /* of any unit; more weeks would overflow */
    FRACTIONAL_COUNT_LIMIT = 1000 * 1000 * 1000,
};

static const struct unit {
    const char *suffix;
    int64_t span;
    bool whole;      /* may follow digits, wherever a duration is read */
    bool fractional; /* may follow any decimal number, in a precise duration */
} units[] = {
    { "ms", G_TIME_SPAN_MILLISECOND, false, true }, { "", G_TIME_SPAN_SECOND, false, true },
    { "s", G_TIME_SPAN_SECOND, true, true },        { "m", G_TIME_SPAN_MINUTE, true, false },
    { "h", G_TIME_SPAN_HOUR, true, false },         { "d", G_TIME_SPAN_DAY, true, false },
    { "w", 7 * G_TIME_SPAN_DAY, true, false },
};

static bool parse(const char *text, bool precise, int64_t *span)
{
    char *suffix = NULL;
    const double count = g_ascii_strtod(text, &suffix);
    const bool is_whole = suffix == text + strspn(text, G_CSET_DIGITS);
    for (size_t i = 0; suffix != text && i < G_N_ELEMENTS(units); i++) {
        const struct unit *unit = &units[i];
        if (!g_str_equal(suffix, unit->suffix))
            continue;
        if (unit->whole && is_whole && count <= COUNT_MAX)
            *span = (int64_t)count * unit->span;
        else if (precise && unit->fractional && count >= 0 && count < FRACTIONAL_COUNT_LIMIT)
            *span = (int64_t)(count * (double)unit->span);
        else
            return false;
        return true;
    }
    return false;
}

bool duration_parse(const char *text, int64_t *span)
{
    return parse(text, false, span);
}

bool duration_parse_precise(const char *text, int64_t *span)
{
    return parse(text, true, span);
}
