#include "query/investigate/activity.h"

static int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static size_t slot_of(int64_t number)
{
    return (size_t)(number - floor_divide(number, BUCKETS_MAX) * BUCKETS_MAX);
}

/* Each width is a multiple of the one before, so that buckets merge whole. */
static int64_t next_width(int64_t width)
{
    static const int64_t seconds[] = { 5, 15, 30, 60, 300, 900, 1800, 3600, 10800 };
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
        if (seconds[i] * G_TIME_SPAN_SECOND > width)
            return seconds[i] * G_TIME_SPAN_SECOND;
    return width * 2;
}

static void widen(struct activity *activity)
{
    struct activity wider = { .width = next_width(activity->width) };
    const int64_t factor = wider.width / activity->width;
    wider.first = floor_divide(activity->first, factor);
    wider.last = floor_divide(activity->last, factor);
    for (int64_t number = activity->first; number <= activity->last; number++) {
        const struct bucket *from = activity_bucket(activity, number);
        struct bucket *to = &wider.ring[slot_of(floor_divide(number, factor))];
        for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++)
            to->allowed[effect] += from->allowed[effect];
        to->failed += from->failed;
        to->timed_out += from->timed_out;
        to->denied += from->denied;
        to->undecided += from->undecided;
    }
    *activity = wider;
}

void activity_add(struct activity *activity, const struct action *action)
{
    const int64_t time = event_time(&action->joined);
    if (activity->width == 0) {
        activity->width = G_TIME_SPAN_SECOND;
        activity->first = activity->last = floor_divide(time, activity->width);
    }
    int64_t number = floor_divide(time, activity->width);
    while (MAX(activity->last, number) - MIN(activity->first, number) >= BUCKETS_MAX) {
        widen(activity);
        number = floor_divide(time, activity->width);
    }
    activity->first = MIN(activity->first, number);
    activity->last = MAX(activity->last, number);

    struct bucket *bucket = &activity->ring[slot_of(number)];
    const bool allowed = action->verdict == VERDICT_ALLOWED;
    const int64_t outcome = event_number(&action->joined, FIELD_OUTCOME);
    if (outcome == OUTCOME_FAILURE)
        bucket->failed += allowed;
    else if (outcome == OUTCOME_TIMEOUT)
        bucket->timed_out += allowed;
    else
        bucket->allowed[event_number(&action->joined, FIELD_EFFECT)] += allowed;
    bucket->denied += action->verdict == VERDICT_DENIED;
    bucket->undecided += action->verdict == VERDICT_UNDECIDED;
}

const struct bucket *activity_bucket(const struct activity *activity, int64_t number)
{
    return &activity->ring[slot_of(number)];
}
