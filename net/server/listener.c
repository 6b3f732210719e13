/* Listens and accepts. The limit on connections counts those with an admitted request. The others
 * are evicted when their slot is needed, so they cannot keep a real sender out. */
#include "net/server/server_internal.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 32, /* few, so that a new client is read before a flood evicts it */
    PAUSE_MICROSECONDS = 100 * 1000,
};

struct listener {
    struct server *server;
    int socket;
    struct event *readable, *resume;
};

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

/* False when there is no more to accept for now. */
static bool accept_one(struct listener *listener)
{
    struct server *server = listener->server;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    const int client =
        accept4(listener->socket, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0) {
        if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
            return false;
        /* The socket stays readable, so trying again at once would spin. */
        event_del(listener->readable);
        evtimer_add(listener->resume, &(struct timeval){ .tv_usec = PAUSE_MICROSECONDS });
        return false;
    }
    if (server_connections(server) >= server->sockets_max && !shares_evict_idle(server)) {
        close(client);
        return true;
    }
    char peer[NI_MAXHOST] = "";
    getnameinfo((struct sockaddr *)&address, size, peer, sizeof peer, NULL, 0, NI_NUMERICHOST);
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    connection_open(server, client, peer);
    return true;
}

static void on_readable(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *listener)
{
    for (int i = 0; i < ACCEPTS_PER_TURN; i++)
        if (!accept_one(listener))
            break;
}

static void on_resume(G_GNUC_UNUSED int socket, G_GNUC_UNUSED short what, void *context)
{
    const struct listener *listener = context;
    event_add(listener->readable, NULL);
}

void listener_free(struct listener *listener)
{
    event_free(listener->readable);
    event_free(listener->resume);
    close(listener->socket);
    g_free(listener);
}

static bool resolve(const char *address, struct addrinfo **found, GError **error)
{
    g_autofree char *url = g_strconcat("//", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (strpbrk(address, "/@?#") ||
        !g_uri_split(url, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, NULL, NULL, NULL, NULL) ||
        !host || !*host || port < 0)
        return fail(
            error, ERROR_USAGE,
            "cannot listen on \"%s\": expected HOST:PORT, as in 127.0.0.1:4318 or [::1]:4318",
            address);
    g_autofree char *service = g_strdup_printf("%d", port);
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    const int status = getaddrinfo(host, service, &hints, found);
    return status == 0 ||
           fail(error, ERROR_FAILED, "cannot listen on %s: %s", address, gai_strerror(status));
}

/* A name with both kinds of address, such as localhost, is reached by more clients over IPv4. */
static const struct addrinfo *preferred(const struct addrinfo *addresses)
{
    for (const struct addrinfo *each = addresses; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            return each;
    return addresses;
}

static bool is_loopback(const struct addrinfo *address)
{
    const struct sockaddr_in *four = (const void *)address->ai_addr;
    const struct sockaddr_in6 *six = (const void *)address->ai_addr;
    if (address->ai_family == AF_INET)
        return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

static int open_socket(const struct addrinfo *address, const char *name, GError **error)
{
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && evutil_make_listen_socket_reuseable(fd) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    fail_errno(error, "cannot listen on %s", name);
    if (fd >= 0)
        close(fd);
    return -1;
}

static char *url_of(const struct listener *listener)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener->socket, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
                           listener->server->tls ? "https" : "http", host, port);
}

/* Points into `*addresses`. */
static const struct addrinfo *choose(const char *address, bool may_be_remote,
                                     struct addrinfo **addresses, GError **error)
{
    if (!resolve(address, addresses, error))
        return NULL;
    const struct addrinfo *chosen = preferred(*addresses);
    if (may_be_remote || is_loopback(chosen))
        return chosen;
    fail(error, ERROR_USAGE,
         "%s is not a loopback address, and without TLS tokens would cross the network in clear; "
         "configure [tls], or pass --allow-plaintext",
         address);
    return NULL;
}

bool server_check_address(const char *address, bool may_be_remote, GError **error)
{
    g_autoptr(AddressList) addresses = NULL;
    return choose(address, may_be_remote, &addresses, error) != NULL;
}

char *server_listen(struct server *server, const char *address, bool allow_plain, GError **error)
{
    g_autoptr(AddressList) addresses = NULL;
    const struct addrinfo *chosen = choose(address, allow_plain || server->tls, &addresses, error);
    if (!chosen)
        return NULL;
    const int fd = open_socket(chosen, address, error);
    if (fd < 0)
        return NULL;

    struct listener *listener = g_new0(struct listener, 1);
    listener->server = server;
    listener->socket = fd;
    listener->readable = event_new(server->loop, fd, EV_READ | EV_PERSIST, on_readable, listener);
    listener->resume = evtimer_new(server->loop, on_resume, listener);
    event_add(listener->readable, NULL);
    g_ptr_array_add(server->listeners, listener);
    server->needs_tls |= !allow_plain && !is_loopback(chosen);
    return url_of(listener);
}
