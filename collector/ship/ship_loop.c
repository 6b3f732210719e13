#include "collector/ship/ship_loop.h"

/* With --once, files wait out an outage where they are, and so nothing need be dropped. */
static bool take_turn(const struct ship_loop *loop, enum follow_step *busiest, bool *pipe_open,
                      GError **error)
{
    *busiest = FOLLOW_FINISHED;
    *pipe_open = false;
    for (guint i = 0; i < loop->followers->len; i++) {
        struct follower *follower = loop->followers->pdata[i];
        const bool can_wait = loop->once && !follower_is_pipe(follower);
        enum follow_step step = FOLLOW_IDLE;
        if (!(can_wait && shipper_outage(loop->shipper) > 0) &&
            !follower_step(follower, &step, error))
            return false;
        if (!shipper_deliver(loop->shipper, error) ||
            (!can_wait && !shipper_trim(loop->shipper, error)))
            return false;
        *busiest = MAX(*busiest, step);
        *pipe_open |= follower_is_pipe(follower) && step != FOLLOW_FINISHED;
    }
    return true;
}

bool ship_loop_run(const struct ship_loop *loop, GError **error)
{
    for (bool stopping = false; !stopping;) {
        stopping =
            loop->control.stopping(); /* one more turn takes what was written before the signal */
        enum follow_step step = FOLLOW_FINISHED;
        bool pipe_open = false;
        if (!take_turn(loop, &step, &pipe_open, error))
            return false;
        if (step == FOLLOW_FINISHED && shipper_is_drained(loop->shipper))
            return true;
        const GTimeSpan outage = shipper_outage(loop->shipper);
        if (loop->once && !pipe_open && outage > 0 &&
            (uint64_t)(outage / G_TIME_SPAN_SECOND) >= loop->retry_seconds)
            break;
        if (step != FOLLOW_BUSY)
            loop->control.wait(loop->control.context);
    }
    for (guint i = 0; i < loop->followers->len; i++)
        follower_stop(loop->followers->pdata[i]);
    if (!shipper_deliver(loop->shipper, error))
        return false;
    return !loop->once || fail(error, ERROR_FAILED,
                               "not everything was delivered; the next run goes on from here");
}
