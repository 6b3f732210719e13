#include "net/server/server_internal.h"
#include "net/server/tls.h"

#include <openssl/ssl.h>
#include <signal.h>

static void on_drain_check(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *context)
{
    struct server *server = context;
    void (*drained)(void *) = server->drained;
    if (drained && server_connections(server) == 0 && server->exchanges == 0) {
        server->drained = NULL;
        drained(server->context);
    }
}

void server_check_drained(struct server *server)
{
    if (server->drained)
        event_active(server->drain_check, 0, 0);
}

struct server *server_new(struct event_base *loop, const struct server_handler *handler,
                          void *context)
{
    (void)signal(SIGPIPE, SIG_IGN); /* neither libevent nor OpenSSL writes with MSG_NOSIGNAL */
    struct server *server = g_rc_box_new0(struct server);
    server->loop = loop;
    server->handler = handler;
    server->context = context;
    server->listeners = g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);
    server->drain_check = evtimer_new(loop, on_drain_check, server);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    server->drained = NULL;
    g_ptr_array_unref(server->listeners);
    while (server->busy.head)
        connection_free(server->busy.head->data);
    while (server->waiting.head)
        connection_free(server->waiting.head->data);
    event_free(server->drain_check);
    SSL_CTX_free(server->tls);
    g_rc_box_release(server);
}

bool server_configure(struct server *server, const struct server_limits *limits,
                      const struct server_tls *tls, GError **error)
{
    if (!tls && server->needs_tls)
        return fail(error, ERROR_USAGE, "TLS cannot be turned off while listening beyond loopback");
    SSL_CTX *context = tls ? tls_context_new(tls, error) : NULL;
    if (tls && !context)
        return false;
    SSL_CTX_free(server->tls);
    server->tls = context;
    server->limits = *limits;
    return true;
}

size_t server_connections(const struct server *server)
{
    return server->busy.length + server->waiting.length;
}

static void retire(void *connection, G_GNUC_UNUSED void *context)
{
    connection_retire(connection);
}

void server_drain(struct server *server, void (*drained)(void *context))
{
    server->draining = true;
    server->drained = drained;
    g_ptr_array_set_size(server->listeners, 0);
    g_queue_foreach(&server->busy, retire, NULL);
    g_queue_foreach(&server->waiting, retire, NULL);
    server_check_drained(server);
}
