/* Shares the loop's time, by deficit round robin. Reading a socket only makes its connection ready;
 * the clients then take turns of equal length to have their connections parsed. So a client with a
 * thousand busy connections delays another no more than a client with one. */
#include "net/server/server_internal.h"

enum {
    TURN_SPAN = 250,   /* microseconds, for one client */
    ROUND_SPAN = 2000, /* for all of them, before the loop looks at its sockets again */
    DEBT_MAX = 10000,  /* a longer overrun means that the thread was not running */
};

void connection_wake(struct connection *connection)
{
    struct server *server = connection->server;
    struct share *share = connection->share;
    if (connection->is_ready)
        return;
    connection->is_ready = true;
    if (share->ready.length == 0)
        g_queue_push_tail_link(&server->turns, &share->turn);
    g_queue_push_tail_link(&share->ready, &connection->ready_link);
    if (!server->round_is_due)
        event_active(server->round, 0, 0);
    server->round_is_due = true;
}

void connection_cancel_turn(struct connection *connection)
{
    struct share *share = connection->share;
    if (!connection->is_ready)
        return;
    connection->is_ready = false;
    g_queue_unlink(&share->ready, &connection->ready_link);
    if (share->ready.length == 0)
        g_queue_unlink(&connection->server->turns, &share->turn);
}

bool connection_has_turn(struct connection *connection)
{
    const struct server *server = connection->server;
    if (!connection->has_parsed ||
        (connection->share == server->turn_holder && g_get_monotonic_time() < server->turn_ends)) {
        connection->has_parsed = true;
        return true;
    }
    connection_wake(connection);
    return false;
}

/* The connection may end, or move to another share. */
static void take_turn(struct server *server, struct share *share)
{
    struct connection *connection = share->ready.head->data;
    server->turn_ends = g_get_monotonic_time() + share->time_left;
    server->turn_holder = share_ref(share);
    connection->has_parsed = false;
    connection_cancel_turn(connection);
    connection_advance(connection);
    share->time_left = MAX(server->turn_ends - g_get_monotonic_time(), -DEBT_MAX);
    share_unref(share);
}

void turns_run_round(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *context)
{
    struct server *server = context;
    const int64_t end = g_get_monotonic_time() + ROUND_SPAN;
    while (server->turns.head && g_get_monotonic_time() < end) {
        struct share *share = server->turns.head->data;
        if (share->time_left > 0) {
            take_turn(server, share);
        } else {
            share->time_left += TURN_SPAN;
            g_queue_push_tail_link(&server->turns, g_queue_pop_head_link(&server->turns));
        }
    }
    server->round_is_due = server->turns.length > 0;
    if (server->round_is_due)
        deadline_set(server->round, 0);
}
