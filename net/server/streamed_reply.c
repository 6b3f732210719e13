/* A streamed reply, whose body is read from a file descriptor. A piece is read only once the
 * previous one has been sent, so a slow client slows the producer and costs no memory. */
#include "net/server/server_internal.h"

#include <errno.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 64 << 10,
    STALL_SECONDS = 600, /* long, since a person may be reading in a pager */
};

static void end_reply(struct exchange *exchange)
{
    exchange->connection->protocol->end(exchange);
    exchange_abandon(exchange);
}

static void on_stall(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *exchange)
{
    end_reply(exchange);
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
        end_reply(exchange);
}

void streamed_reply_start(struct exchange *exchange, int descriptor)
{
    struct event_base *loop = exchange->server->loop;
    evutil_make_socket_nonblocking(descriptor);
    exchange->body_source = event_new(loop, descriptor, EV_READ, on_readable, exchange);
    g_clear_pointer(&exchange->deadline, event_free);
    exchange->deadline = evtimer_new(loop, on_stall, exchange);
    deadline_set(exchange->deadline, STALL_SECONDS);
    connection_wake(exchange->connection);
}

void streamed_reply_resume(struct exchange *exchange)
{
    if (exchange->body_source && exchange->connection->protocol->has_sent(exchange))
        event_add(exchange->body_source, NULL);
}

void streamed_reply_free(struct event *body_source)
{
    const int descriptor = event_get_fd(body_source);
    event_free(body_source);
    close(descriptor);
}
