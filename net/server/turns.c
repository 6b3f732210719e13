/* Shares the loop's time. Reading a socket only makes its connection ready; the clients then take
 * turns to have one connection parsed for a moment. So a client with a thousand busy connections
 * delays another no more than a client with one. */
#include "net/server/server_internal.h"

enum {
    TURN_SPAN = 250,   /* microseconds, for one connection */
    ROUND_SPAN = 2000, /* for all of them, before the loop looks at its sockets again */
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
    if (!connection->has_parsed || g_get_monotonic_time() - server->turn_began < TURN_SPAN) {
        connection->has_parsed = true;
        return true;
    }
    connection_wake(connection);
    return false;
}

void turns_run_round(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *context)
{
    struct server *server = context;
    const int64_t began = g_get_monotonic_time();
    server->turn_began = began;
    while (server->turns.head && server->turn_began - began < ROUND_SPAN) {
        struct share *share = server->turns.head->data;
        struct connection *connection = share->ready.head->data;
        g_queue_push_tail_link(&server->turns, g_queue_pop_head_link(&server->turns));
        connection_cancel_turn(connection);
        connection->has_parsed = false;
        connection_advance(connection);
        server->turn_began = g_get_monotonic_time();
    }
    server->round_is_due = server->turns.length > 0;
    if (server->round_is_due)
        deadline_set(server->round, 0);
}
