#include "report/failure_words.h"

struct phrase format_failures(struct failures failures)
{
    struct phrase phrase;
    g_snprintf(
        phrase.text, sizeof phrase.text, "%s%s%s%s%s", format_count_if_any(failures.failed).text,
        failures.failed ? " failed" : "", failures.failed && failures.timed_out ? ", " : "",
        format_count_if_any(failures.timed_out).text, failures.timed_out ? " timed out" : "");
    return phrase;
}

struct phrase with_failures(struct phrase count, struct failures failures)
{
    if (failures.failed == 0 && failures.timed_out == 0)
        return count;
    struct phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s (%s)", count.text,
               format_failures(failures).text);
    return phrase;
}
