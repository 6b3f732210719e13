/* An HTTP server on one event loop: HTTP/1.1 and HTTP/2 (and so gRPC) on the same port, with or
 * without TLS. It knows nothing of aalog. Unless said otherwise, calls belong to the loop's thread.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct event_base;

struct server_limits {
    size_t body_bytes;       /* of one request as sent; a larger one gets 413 */
    size_t header_bytes;     /* a larger head gets 431 */
    size_t buffered_bytes;   /* of all bodies together; then the largest owner gets 503 */
    unsigned connections;    /* with a request in progress; likewise */
    unsigned header_seconds; /* for a whole head or a TLS handshake; a slower head gets 408 */
    unsigned body_seconds;   /* for its whole body */
    unsigned idle_seconds;   /* between requests, and for a client that does not read */
};

/* Paths of PEM files. With `client_ca`, a client must show a certificate that it signed. */
struct server_tls {
    const char *certificate, *key, *client_ca;
};

/* One request and its reply. It lives until it has been answered, even if the client has gone. */
struct exchange;

const char *exchange_method(const struct exchange *exchange);
const char *exchange_path(const struct exchange *exchange);  /* as sent, without the query */
const char *exchange_query(const struct exchange *exchange); /* as sent, or NULL */
const char *exchange_peer(const struct exchange *exchange);  /* the client's address */

/* `name` is in lower case. NULL when absent. */
const char *exchange_header(const struct exchange *exchange, const char *name);

/* Whether it is a gRPC call. Its body is then the one message, without the five bytes before it,
 * and its reply is framed likewise. */
bool exchange_is_grpc(const struct exchange *exchange);

/* The whole body, still compressed if it was sent so. Any thread may read it, and the strings
 * above, until the reply. */
struct bytes exchange_body(const struct exchange *exchange);

/* In on_head(): names the client, once it has proved who it is. The limits and the loop's time are
 * shared fairly among owners, and requests without one count against their address. */
void exchange_set_owner(struct exchange *exchange, const char *name);

/* In on_head(): lowers the limit on this request's body. */
void exchange_limit_body(struct exchange *exchange, size_t bytes);

/* For the handler's own use. `free_data`, which may be NULL, runs when the exchange ends. */
void exchange_set_data(struct exchange *exchange, void *data, GDestroyNotify free_data);
void *exchange_data(const struct exchange *exchange);

struct reply {
    unsigned status;            /* HTTP's; a gRPC call gets the code that corresponds */
    const char *content_type;   /* NULL without a body */
    struct bytes body;          /* for gRPC the response message, which is sent only with 200 */
    const char *message;        /* for gRPC, why it failed */
    const char *const *headers; /* names and values in turn, ending in NULL; may be NULL */
};

/* Copies the reply and ends the exchange. A 503 is given Retry-After. */
void exchange_reply(struct exchange *exchange, const struct reply *reply);

/* Answers a whole request that is not gRPC with whatever `descriptor` yields until its end, as fast
 * as the client reads; the reply's own body is not used. Takes the descriptor, and closes it early
 * if the client goes or stalls. The body must show by itself whether it is complete. */
void exchange_stream(struct exchange *exchange, const struct reply *reply, int descriptor);

struct server_handler {
    /* The head has come. Answering now refuses the request, and its body is never held. */
    void (*on_head)(struct exchange *exchange, void *context);
    /* The body has come. It must be answered, now or later. */
    void (*on_request)(struct exchange *exchange, void *context);
    /* The request exceeds a limit or is malformed, and must be answered now, with this status. */
    void (*on_refusal)(struct exchange *exchange, unsigned status, const char *why, void *context);
};

typedef struct server Server;

/* Borrows the loop and the handler. From now on the process ignores SIGPIPE, and may open as many
 * files as its hard limit allows. */
struct server *server_new(struct event_base *loop, const struct server_handler *handler,
                          void *context);
void server_free(struct server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

/* For new connections; call it before listening, and again to reload. `tls` is NULL for none. After
 * a failure the old settings remain. */
MUST_CHECK bool server_configure(struct server *server, const struct server_limits *limits,
                                 const struct server_tls *tls, GError **error);

/* Listens on HOST:PORT, and returns its URL with the real port, which the caller frees. Without TLS
 * an address that is not loopback is ERROR_USAGE, before binding, unless `allow_plain`. */
MUST_CHECK char *server_listen(struct server *server, const char *address, bool allow_plain,
                               GError **error);

/* Fails as server_listen() would for that address, and binds nothing. */
MUST_CHECK bool server_check_address(const char *address, bool may_be_remote, GError **error);

size_t server_connections(const struct server *server);

/* Stops accepting, finishes the requests that have begun, and then calls `drained`. */
void server_drain(struct server *server, void (*drained)(void *context));
