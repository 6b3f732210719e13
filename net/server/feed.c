/* A reply whose body comes from a descriptor. A piece is read only once the last one has left, so
 * a slow client slows the writer and costs no memory. */
#include "net/server/wire.h"

#include <errno.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 64 << 10,
    STALL_SECONDS = 600, /* long, since a person may be reading in a pager */
};

static void end_feed(struct exchange *exchange)
{
    exchange->connection->protocol->end(exchange);
    exchange_abandon(exchange);
}

static void on_stall(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *exchange)
{
    end_feed(exchange);
}

static void on_readable(int descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct exchange *exchange = context;
    uint8_t piece[PIECE_BYTES];
    const ssize_t size = exchange->connection->closing ? 0 : read(descriptor, piece, sizeof piece);
    if (size > 0) {
        exchange->connection->protocol->push(exchange, (struct bytes){ piece, (size_t)size });
        deadline_set(exchange->deadline, STALL_SECONDS);
    }
    if (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)))
        connection_wake(exchange->connection);
    else
        end_feed(exchange);
}

void feed_start(struct exchange *exchange, int descriptor)
{
    struct event_base *loop = exchange->server->loop;
    evutil_make_socket_nonblocking(descriptor);
    exchange->feed = event_new(loop, descriptor, EV_READ, on_readable, exchange);
    g_clear_pointer(&exchange->deadline, event_free);
    exchange->deadline = evtimer_new(loop, on_stall, exchange);
    deadline_set(exchange->deadline, STALL_SECONDS);
    connection_wake(exchange->connection);
}

void feed_resume(struct exchange *exchange)
{
    if (exchange->feed && exchange->connection->protocol->has_sent(exchange))
        event_add(exchange->feed, NULL);
}

void feed_free(struct event *feed)
{
    const int descriptor = event_get_fd(feed);
    event_free(feed);
    close(descriptor);
}
