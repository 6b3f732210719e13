#include "cli/flags/cutoff_flag.h"

#include "cli/flags/log_flags.h"
#include "query/filter/when.h"
#include "query/filter/where.h"

/* An age, or a word such as `yesterday`, would mean another time on another day. */
static bool parse_cutoff(const char *text, struct cutoff *cutoff, GError **error)
{
    int64_t later = 0;
    if (!when_parse(text, cutoff->clock.now, &cutoff->before, error))
        return false;
    cutoff->is_age = !when_parse(text, cutoff->clock.now + 400 * G_TIME_SPAN_DAY, &later, NULL) ||
                     later != cutoff->before;
    return true;
}

bool read_cutoff(const struct args *args, const char *flag, struct cutoff *cutoff, GError **error)
{
    *cutoff = (struct cutoff){ .before = INT64_MAX, .clock = clock_read(args_log_folder(args)) };
    const char *text = args_text(args, flag);
    return !text ||
           (read_time(args, flag, &cutoff->before, error) && parse_cutoff(text, cutoff, error));
}

bool read_filter_cutoff(const struct args *args, struct cutoff *cutoff, GError **error)
{
    if (!read_cutoff(args, "until", cutoff, error))
        return false;
    for (const char *const *condition = args_texts(args, "where"); *condition; condition++) {
        const char *text = where_time(*condition);
        struct cutoff bound = { .clock = cutoff->clock };
        if (text && strchr(*condition, '<') && parse_cutoff(text, &bound, NULL) && bound.is_age &&
            (!cutoff->is_age || bound.before < cutoff->before))
            *cutoff = bound;
    }
    return true;
}
