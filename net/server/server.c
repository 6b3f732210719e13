#include "base/hash_table.h"
#include "net/server/server_internal.h"
#include "net/server/tls.h"

#include <openssl/ssl.h>
#include <signal.h>
#include <sys/resource.h>

enum {
    MESSAGE_BYTES = 32 << 20, /* about 7,000 ordinary requests */
    SPARE_SOCKETS = 64,
    RESERVED_FILES = 128, /* descriptors left to the rest of the program */
};

/* The usual soft limit, 1,024, is for programs that use select(). */
static void raise_file_limit(void)
{
    struct rlimit files = { 0 };
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

/* Busy connections cannot be evicted, so they must never take all the sockets. */
static void set_capacity(struct server *server)
{
    const struct server_limits *limits = &server->limits;
    struct rlimit files = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &files);
    const size_t available = files.rlim_cur - MIN(files.rlim_cur / 2, RESERVED_FILES);
    const size_t busy = MIN(limits->connections, available / 3 * 2);
    const size_t reserve = busy / RESERVE_PART;
    server->sockets_max = MIN(busy + 2 * reserve + SPARE_SOCKETS, available);
    server->sockets_for_strangers = server->sockets_max - busy - reserve;
    server->capacity[RESOURCE_CONNECTIONS] = busy;
    server->capacity[RESOURCE_BODIES] = limits->buffered_bytes;
    server->capacity[RESOURCE_MESSAGES] = MAX(MESSAGE_BYTES, 4 * limits->header_bytes);
}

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
    raise_file_limit();
    struct server *server = g_rc_box_new0(struct server);
    server->loop = loop;
    server->handler = handler;
    server->context = context;
    server->listeners = g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);
    server->drain_check = evtimer_new(loop, on_drain_check, server);
    server->shares = string_map_new(NULL, NULL);
    server->round = evtimer_new(loop, turns_run_round, server);
    return server;
}

static void server_clear(void *box)
{
    const struct server *server = box;
    g_hash_table_unref(server->shares);
}

void server_unref(struct server *server)
{
    g_rc_box_release_full(server, server_clear);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    server->drained = NULL;
    g_ptr_array_unref(server->listeners);
    while (server->connections.head)
        connection_free(server->connections.head->data);
    event_free(server->round);
    event_free(server->drain_check);
    SSL_CTX_free(server->tls);
    server_unref(server);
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
    set_capacity(server);
    return true;
}

size_t server_connections(const struct server *server)
{
    return server->connections.length;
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
    g_queue_foreach(&server->connections, retire, NULL);
    server_check_drained(server);
}
