#include "base/duration.h"

#include <glib.h>
#include <string.h>

enum {
    FRACTIONAL_COUNT_LIMIT = 1000 * 1000 * 1000
};

/* About 73,000 years, so that a time plus or minus a duration cannot overflow. */
static const double span_max = (double)(INT64_MAX / 4);

static const struct unit {
    const char *suffix;
    int64_t span;
    bool whole;      /* may follow digits, wherever a duration is read */
    bool fractional; /* may follow any decimal number, in a precise duration */
} units[] = {
    { "ms", G_TIME_SPAN_MILLISECOND, false, true },
    { "", G_TIME_SPAN_SECOND, false, true },
    { "s", G_TIME_SPAN_SECOND, true, true },
    { "m", G_TIME_SPAN_MINUTE, true, false },
    { "min", G_TIME_SPAN_MINUTE, true, false },
    { "h", G_TIME_SPAN_HOUR, true, false },
    { "d", G_TIME_SPAN_DAY, true, false },
    { "w", 7 * G_TIME_SPAN_DAY, true, false },
    /* The longest of each, so that retention never ends before the calendar says. */
    { "mo", 31 * G_TIME_SPAN_DAY, true, false },
    { "y", 366 * G_TIME_SPAN_DAY, true, false },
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
        if (unit->whole && is_whole && count * (double)unit->span <= span_max)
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

bool duration_check_unambiguous(const char *text, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    const int digits = (int)strspn(word, G_CSET_DIGITS);
    return digits == 0 || g_ascii_strcasecmp(word + digits, "m") != 0 ||
           fail(error, ERROR_USAGE,
                "\"%s\" is ambiguous: write %.*smo for months, or %.*smin for minutes", word,
                digits, word, digits, word);
}
