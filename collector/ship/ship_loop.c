#include "collector/ship/ship_loop.h"

/* Files and pipes get half of the spool each if there are both, so that neither shuts the other
 * out.
 */
static uint64_t share_of_spool(const struct ship_loop *loop)
{
    guint files = 0;
    for (guint i = 0; i < loop->followers->len; i++)
        files += follower_can_wait(loop->followers->pdata[i]);
    return files > 0 && files < loop->followers->len ? loop->spool_limit / 2 : loop->spool_limit;
}

/* With --once, files wait out a whole outage where they are. */
static bool must_wait(const struct ship_loop *loop, uint64_t share)
{
    return shipper_outage(loop->shipper) > 0 &&
           (loop->once || shipper_is_full(loop->shipper, share));
}

struct turn {
    enum follow_step busiest;
    bool pipe_open;
    bool file_waits;
};

static bool take_turn(const struct ship_loop *loop, uint64_t share, struct turn *turn,
                      GError **error)
{
    for (guint i = 0; i < loop->followers->len; i++) {
        struct follower *follower = loop->followers->pdata[i];
        const bool can_wait = follower_can_wait(follower);
        enum follow_step step = FOLLOW_IDLE;
        shipper_set_input(loop->shipper, can_wait);
        if (can_wait && must_wait(loop, share)) {
            follower_wait(follower);
            turn->file_waits = true;
        } else if (!follower_step(follower, &step, error)) {
            return false;
        }
        if (!shipper_deliver(loop->shipper, error) ||
            (!can_wait && !shipper_trim(loop->shipper, share, error)))
            return false;
        turn->busiest = MAX(turn->busiest, step);
        turn->pipe_open |= !can_wait && step != FOLLOW_FINISHED;
    }
    return true;
}

bool ship_loop_run(const struct ship_loop *loop, GError **error)
{
    const uint64_t share = share_of_spool(loop);
    bool was_waiting = false;
    for (bool stopping = false; !stopping;) {
        stopping =
            loop->control.stopping(); /* one more turn takes what was written before the signal */
        struct turn turn = { .busiest = FOLLOW_FINISHED };
        if (!take_turn(loop, share, &turn, error))
            return false;
        if (turn.busiest == FOLLOW_FINISHED && shipper_is_drained(loop->shipper))
            return true;
        if (turn.file_waits && !was_waiting && !loop->once)
            loop->notice("the spool is full: further lines wait in their files",
                         loop->control.context);
        was_waiting = turn.file_waits;
        const GTimeSpan outage = shipper_outage(loop->shipper);
        if (loop->once && !turn.pipe_open && outage > 0 &&
            (uint64_t)(outage / G_TIME_SPAN_SECOND) >= loop->retry_seconds)
            break;
        if (turn.busiest != FOLLOW_BUSY)
            loop->control.wait(loop->control.context);
    }
    for (guint i = 0; i < loop->followers->len; i++)
        follower_stop(loop->followers->pdata[i]);
    if (!shipper_deliver(loop->shipper, error))
        return false;
    return !loop->once || fail(error, ERROR_FAILED,
                               "not everything was delivered; the next run goes on from here");
}
