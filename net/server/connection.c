/* One client's socket. While it carries a request, that request's deadline applies; otherwise the
 * connection's own does.
 *
 *     open -> closing: input is discarded -> all is sent: output_ended -> input_ended: freed
 *
 * Closing a socket with unread input resets it, and the client would lose the reply. */
#include "net/server/server_internal.h"
#include "net/server/tls.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <nghttp2/nghttp2.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

enum {
    BACKLOG_BYTES = 16 << 10, /* of input or of output, before that direction pauses */
    PIECE_BYTES = 1 << 10,    /* small, since compressed headers can grow 4,000-fold */
    FIRST_PIECE_BYTES =
        64, /* new connections share a turn, so little may follow their first head */
    LINGER_SECONDS = 10,
    DRAINING_LINGER_SECONDS = 1,
};

void connection_adopt_share(struct connection *connection, struct share *share)
{
    struct share *old = connection->share;
    if (connection->admitted > 0 || share == old || share->type < old->type)
        return;
    connection_cancel_turn(connection);
    g_queue_unlink(&old->idle, &connection->idle_link);
    share_unref(old);
    connection->share = share_ref(share);
    g_queue_push_tail_link(&share->idle, &connection->idle_link);
    connection_wake(connection);
}

bool connection_admit(struct connection *connection)
{
    struct share *share = connection->share;
    if (connection->admitted == 0) {
        if (!share_make_room(share, RESOURCE_CONNECTIONS, 1))
            return false;
        share_take(share, RESOURCE_CONNECTIONS, 1);
        g_queue_unlink(&share->idle, &connection->idle_link);
    }
    connection->admitted++;
    return true;
}

void connection_attach(struct connection *connection, struct exchange *exchange)
{
    g_queue_push_tail_link(&connection->exchanges, &exchange->link);
    if (!connection->closing)
        evtimer_del(connection->deadline);
}

void connection_detach(struct connection *connection, struct exchange *exchange)
{
    g_queue_unlink(&connection->exchanges, &exchange->link);
    if (exchange->admitted && --connection->admitted == 0) {
        share_release(connection->share, RESOURCE_CONNECTIONS, 1);
        g_queue_push_tail_link(&connection->share->idle, &connection->idle_link);
    }
    if (connection->exchanges.length == 0 && !connection->closing)
        deadline_set(connection->deadline, connection->limits.idle_seconds);
    connection_wake(connection);
}

bool connection_is_congested(const struct connection *connection)
{
    return evbuffer_get_length(connection->output) > BACKLOG_BYTES;
}

struct bytes connection_peek(const struct connection *connection)
{
    const size_t most = connection->share->type == CLIENT_NEW ? FIRST_PIECE_BYTES : PIECE_BYTES;
    struct evbuffer_iovec first = { 0 };
    evbuffer_peek(connection->input, -1, NULL, &first, 1);
    return (struct bytes){ first.iov_base, MIN(first.iov_len, most) };
}

void connection_close(struct connection *connection)
{
    connection->closing = true;
    deadline_set(connection->deadline,
                 connection->server->draining ? DRAINING_LINGER_SECONDS : LINGER_SECONDS);
    connection_wake(connection);
}

void connection_retire(struct connection *connection)
{
    connection->retired = true;
    if (connection->protocol && !connection->closing)
        connection->protocol->retire(connection);
    else
        connection_close(connection);
    connection_wake(connection);
}

void connection_free(struct connection *connection)
{
    while (connection->exchanges.head)
        exchange_abandon(connection->exchanges.head->data);
    if (connection->protocol)
        connection->protocol->free(connection);
    connection_cancel_turn(connection);
    g_queue_unlink(&connection->share->idle, &connection->idle_link);
    share_unref(connection->share);
    g_queue_unlink(&connection->server->connections, &connection->link);
    server_check_drained(connection->server);
    event_free(connection->deadline);
    bufferevent_free(connection->socket);
    g_free(connection->peer);
    g_free(connection);
}

/* NULL while the input could still be either. */
static const struct protocol *detect_protocol(const struct connection *connection)
{
    char start[NGHTTP2_CLIENT_MAGIC_LEN];
    const ev_ssize_t size = evbuffer_copyout(connection->input, start, sizeof start);
    if (size <= 0)
        return NULL;
    const SSL *tls = bufferevent_openssl_get_ssl(connection->socket);
    if (tls)
        return tls_chose_http2(tls) ? &http2_protocol : &http1_protocol;
    if (memcmp(start, NGHTTP2_CLIENT_MAGIC, (size_t)size) != 0)
        return &http1_protocol;
    return size == sizeof start ? &http2_protocol : NULL;
}

static bool awaits_handler(const struct connection *connection)
{
    for (const GList *link = connection->exchanges.head; link; link = link->next)
        if (((const struct exchange *)link->data)->stage == STAGE_HANDLER)
            return true;
    return false;
}

static void end_output(struct connection *connection)
{
    SSL *tls = bufferevent_openssl_get_ssl(connection->socket);
    if (tls && SSL_is_init_finished(tls)) {
        SSL_shutdown(tls);
        ERR_clear_error();
    }
    shutdown(bufferevent_getfd(connection->socket), SHUT_WR);
    connection->output_ended = true;
}

/* Not a watermark: libevent 2.1 calls back without pause while one is exceeded. */
static void pace_input(struct connection *connection)
{
    const bool wanted =
        !connection->input_ended && evbuffer_get_length(connection->input) < BACKLOG_BYTES;
    if (!wanted)
        bufferevent_disable(connection->socket, EV_READ);
    else if (!(bufferevent_get_enabled(connection->socket) & EV_READ))
        bufferevent_enable(connection->socket, EV_READ);
}

void connection_advance(struct connection *connection)
{
    if (!connection->protocol && !connection->closing) {
        connection->protocol = detect_protocol(connection);
        if (connection->protocol)
            connection->protocol->open(connection);
    }
    if (connection->protocol && !connection->closing)
        connection->protocol->advance(connection);
    if (connection->closing)
        evbuffer_drain(connection->input, evbuffer_get_length(connection->input));
    for (const GList *link = connection->exchanges.head; link; link = link->next)
        streamed_reply_resume(link->data);

    const bool all_sent = evbuffer_get_length(connection->output) == 0;
    if (all_sent && connection->closing && !connection->output_ended)
        end_output(connection);
    if (all_sent && connection->input_ended && !connection->is_ready && !awaits_handler(connection))
        connection_free(connection);
    else
        pace_input(connection);
}

static void on_progress(G_GNUC_UNUSED struct bufferevent *socket, void *connection)
{
    pace_input(connection);
    connection_wake(connection);
}

static void on_socket_event(struct bufferevent *socket, short what, void *context)
{
    struct connection *connection = context;
    if ((what & BEV_EVENT_ERROR) || ((what & BEV_EVENT_EOF) && (what & BEV_EVENT_WRITING))) {
        connection_free(connection);
    } else if (what & BEV_EVENT_EOF) {
        /* A client that has only stopped sending still gets its replies. */
        connection->input_ended = true;
        bufferevent_enable(socket, EV_WRITE);
        connection_wake(connection);
    }
}

static void on_deadline(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *context)
{
    struct connection *connection = context;
    if (connection->closing || connection->retired || !connection->protocol ||
        evbuffer_get_length(connection->output) > 0) {
        connection_free(connection);
        return;
    }
    deadline_set(connection->deadline, LINGER_SECONDS);
    connection_retire(connection);
}

static struct bufferevent *wrap_socket(const struct server *server, int socket)
{
    const int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
    if (!server->tls)
        return bufferevent_socket_new(server->loop, socket, options);
    SSL *tls = SSL_new(server->tls);
    return tls ? bufferevent_openssl_socket_new(server->loop, socket, tls,
                                                BUFFEREVENT_SSL_ACCEPTING, options)
               : NULL;
}

void connection_open(struct server *server, int socket, const char *peer)
{
    struct bufferevent *wrapped = wrap_socket(server, socket);
    if (!wrapped) {
        close(socket);
        return;
    }
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .server = server,
        .limits = server->limits,
        .peer = g_strdup(peer),
        .socket = wrapped,
        .input = bufferevent_get_input(wrapped),
        .output = bufferevent_get_output(wrapped),
        .deadline = evtimer_new(server->loop, on_deadline, connection),
        .link.data = connection,
        .share = share_find(server, CLIENT_NEW, peer),
        .idle_link.data = connection,
        .ready_link.data = connection,
    };
    g_queue_push_tail_link(&server->connections, &connection->link);
    g_queue_push_tail_link(&connection->share->idle, &connection->idle_link);
    deadline_set(connection->deadline, connection->limits.header_seconds);
    bufferevent_setcb(wrapped, on_progress, on_progress, on_socket_event, connection);
    bufferevent_enable(wrapped, EV_READ | EV_WRITE);
}
