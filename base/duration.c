#include "base/duration.h"

#include <glib.h>
#include <string.h>

enum {
    COUNT_MAX = 10 * 1000 * 1000 /* of any unit; more weeks would overflow */
};

static const struct {
    const char *suffix;
    int64_t span;
} units[] = {
    { "s", G_TIME_SPAN_SECOND }, { "m", G_TIME_SPAN_MINUTE },  { "h", G_TIME_SPAN_HOUR },
    { "d", G_TIME_SPAN_DAY },    { "w", 7 * G_TIME_SPAN_DAY },
};

bool duration_parse(const char *text, int64_t *span)
{
    char *suffix = NULL;
    const uint64_t count = g_ascii_strtoull(text, &suffix, 10);
    if (!g_ascii_isdigit(text[0]) || count > COUNT_MAX)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_equal(suffix, units[i].suffix)) {
            *span = (int64_t)count * units[i].span;
            return true;
        }
    }
    return false;
}
