#include "cli/flags/cutoff_flag.h"

#include "cli/flags/log_flags.h"
#include "query/filter/when.h"

bool read_cutoff(const struct args *args, const char *flag, struct cutoff *cutoff, GError **error)
{
    *cutoff = (struct cutoff){ .before = INT64_MAX, .clock = clock_read() };
    const char *text = args_text(args, flag);
    if (!text)
        return true;
    /* An age, or a word such as `yesterday`, would mean another time on another day. */
    int64_t later = 0;
    if (!read_time(args, flag, &cutoff->before, error) ||
        !when_parse(text, cutoff->clock.now, &cutoff->before, error))
        return false;
    cutoff->is_age = !when_parse(text, cutoff->clock.now + 400 * G_TIME_SPAN_DAY, &later, NULL) ||
                     later != cutoff->before;
    return true;
}
