#include "collector/server/workers.h"

#include "collector/server/pool.h"

#include <event2/event.h>

enum {
    DECODERS_MAX = 4, /* more would only wait for the one committer */
    READERS = 4,
    WAITING_MAX = 1024, /* in one lane */
};

struct workers {
    struct pool *lanes[LANE_LOOP];
    GAsyncQueue *finished;
    struct event *wakeup;
};

static void handle(void *element, void *context G_GNUC_UNUSED)
{
    struct call *call = element;
    call->route->handle(call);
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
    struct workers *workers = g_new(struct workers, 1);
    workers->lanes[LANE_DECODE] =
        pool_new("decoder", CLAMP(processors, 2, DECODERS_MAX), handle, NULL);
    workers->lanes[LANE_READ] = pool_new("reader", READERS, handle, NULL);
    workers->finished = g_async_queue_new();
    workers->wakeup = event_new(loop, -1, 0, reply_to_finished, workers);
    return workers;
}

void workers_stop(struct workers *workers)
{
    for (size_t i = 0; workers && i < G_N_ELEMENTS(workers->lanes); i++)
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
    const enum lane lane = call->route->lane;
    if (lane == LANE_LOOP) {
        call->route->handle(call);
    } else if (pool_backlog(workers->lanes[lane]) < WAITING_MAX) {
        pool_push(workers->lanes[lane], call);
    } else {
        call_refuse(call, HTTP_UNAVAILABLE, "the collector is overloaded; try again");
        call_reply(call);
    }
}

void call_finish(struct call *call)
{
    struct workers *workers = call->service->workers;
    g_async_queue_push(workers->finished, call);
    event_active(workers->wakeup, 0, 0);
}
