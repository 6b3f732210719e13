#include "collector/server/workers.h"

#include "collector/server/pool.h"

#include <event2/event.h>

enum {
    DECODERS_MAX = 4, /* more would only wait for the one committer */
    READERS = 2,
    SPARE_THREADS = 4,
    SPARE_LARGE_DECODERS = 1, /* few, since each may need several times the limit on a body */
    WAITING_MAX = 1024,       /* of one token, in one lane */
};

struct workers {
    struct pool *lanes[LANE_LOOP];
    GAsyncQueue *finished;
    struct event *wakeup;
    _Atomic bool stopping;
};

static const char *owner_of(const struct call *call)
{
    return call->token ? call->token->name : "";
}

static void refuse(struct call *call, const char *why)
{
    call_refuse(call, HTTP_UNAVAILABLE, "%s; try again", why);
    call_finish(call);
}

static void handle(void *element, void *context)
{
    const struct workers *workers = context;
    struct call *call = element;
    if (workers->stopping)
        refuse(call, "the collector is stopping");
    else
        call->route->handle(call);
}

static void enter_lane(struct workers *workers, struct call *call, enum lane lane)
{
    call->lane = lane;
    if (lane == LANE_LOOP)
        call->route->handle(call);
    else if (pool_backlog(workers->lanes[lane], owner_of(call)) < WAITING_MAX)
        pool_push_for(workers->lanes[lane], owner_of(call), call);
    else
        refuse(call, "too many of this token's requests are waiting");
}

static void reply_to_finished(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                              void *context)
{
    struct workers *workers = context;
    for (struct call *call; (call = g_async_queue_try_pop(workers->finished));)
        call_reply(call);
}

struct workers *workers_new(struct event_base *loop)
{
    const guint processors = g_get_num_processors();
    const unsigned decoders = CLAMP(processors, 2, DECODERS_MAX);
    struct workers *workers = g_new0(struct workers, 1);
    struct pool **lanes = workers->lanes;
    lanes[LANE_DECODE] = pool_new_with_spare("decoder", decoders, SPARE_THREADS, handle, workers);
    lanes[LANE_DECODE_LARGE] =
        pool_new_with_spare("large decoder", decoders, SPARE_LARGE_DECODERS, handle, workers);
    lanes[LANE_READ] = pool_new_with_spare("reader", READERS, SPARE_THREADS, handle, workers);
    workers->finished = g_async_queue_new();
    workers->wakeup = event_new(loop, -1, 0, reply_to_finished, workers);
    return workers;
}

void workers_stop(struct workers *workers)
{
    if (!workers)
        return;
    workers->stopping = true;
    for (size_t i = 0; i < G_N_ELEMENTS(workers->lanes); i++)
        pool_free(workers->lanes[i]);
}

void workers_free(struct workers *workers)
{
    if (!workers)
        return;
    reply_to_finished(-1, 0, workers);
    event_free(workers->wakeup);
    g_async_queue_unref(workers->finished);
    g_free(workers);
}

void workers_take(struct workers *workers, struct call *call)
{
    enter_lane(workers, call, call->route->lane);
}

void call_move_to_large_lane(struct call *call)
{
    enter_lane(call->service->workers, call, LANE_DECODE_LARGE);
}

void call_finish(struct call *call)
{
    struct workers *workers = call->service->workers;
    g_async_queue_push(workers->finished, call);
    event_active(workers->wakeup, 0, 0);
}
