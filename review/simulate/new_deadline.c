#include "review/simulate/new_deadline.h"

static bool is_later_by(const struct event *event, int64_t start, int64_t seconds)
{
    return (event_time(event) - start - 1) / G_TIME_SPAN_SECOND >= seconds;
}

const struct event *first_past_new_deadline(const struct run *run, const struct template *own,
                                            const struct template *draft)
{
    const int64_t limit = draft->max_seconds;
    if (limit == 0 || (own && own->max_seconds > 0 && own->max_seconds <= limit))
        return NULL;
    const int64_t start = event_time(run_start_or_first(run));
    for (size_t i = 0; i < run->action_count; i++)
        if (run->actions[i].verdict == VERDICT_ALLOWED &&
            is_later_by(&run->actions[i].joined, start, limit))
            return &run->actions[i].joined;
    return is_later_by(run->end, start, limit) ? run->end : NULL;
}
