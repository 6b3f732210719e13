/* What the parts of the server share. Nothing outside net/ includes this.
 *
 *     server.c  listener.c     the settings, and accepting sockets
 *     share.c  turns.c         each client's part of the limits, and of the loop's time
 *     connection.c             one socket: its buffers, its idle time and its end
 *     http1.c  http2.c         bytes to exchanges, and replies to bytes
 *     exchange.c               one request: its limits, its deadlines and the handler's calls
 *     streamed_reply.c         a reply that is streamed
 *
 * A reply can come in the middle of parsing, so it only queues output and wakes the connection. A
 * connection is freed only from the top of an event callback. */
#pragma once

#include "net/grpc.h"
#include "net/server/server.h"
#include "net/server/share.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <openssl/types.h>

enum {
    RESERVE_PART = 8 /* see F1 */
};

/* Reference-counted, because an exchange may be answered after server_free(). */
struct server {
    struct event_base *loop;
    const struct server_handler *handler;
    void *context;
    struct server_limits limits;
    SSL_CTX *tls;
    bool needs_tls; /* it listens where plain text was not allowed */
    GPtrArray *listeners;
    GQueue connections;
    size_t exchanges;
    GHashTable *shares; /* by their keys */
    size_t capacity[RESOURCE_COUNT], used[RESOURCE_COUNT];
    size_t sockets_max, sockets_for_strangers;
    GQueue turns; /* the shares that have a ready connection, the next first */
    struct event *round;
    bool round_is_due;
    const struct share *turn_holder;
    int64_t turn_ends; /* on the monotonic clock */
    bool draining;
    void (*drained)(void *context);
    struct event *drain_check;
};

void server_unref(struct server *server);

/* Call it when a connection or an exchange has ended. */
void server_check_drained(struct server *server);

struct connection;
struct listener;
void listener_free(struct listener *listener);

struct protocol {
    void (*open)(struct connection *connection);
    /* Consumes what input it can, and writes what output is due. */
    void (*advance)(struct connection *connection);
    /* Queues the reply, and forgets the exchange. `headers` are names and values in turn. */
    void (*reply)(struct exchange *exchange, const struct reply *reply, GPtrArray *headers);
    /* A streamed reply: its head, each piece, whether the last piece has been sent, and its end,
     * which forgets the exchange. */
    void (*begin)(struct exchange *exchange, unsigned status, GPtrArray *headers);
    void (*push)(struct exchange *exchange, struct bytes piece);
    bool (*has_sent)(const struct exchange *exchange);
    void (*end)(struct exchange *exchange);
    /* Takes no further request, and closes after those that have begun. */
    void (*retire)(struct connection *connection);
    void (*free)(struct connection *connection);
};

extern const struct protocol http1_protocol, http2_protocol;

struct connection {
    struct server *server;
    struct server_limits limits;
    char *peer;
    struct bufferevent *socket;
    struct evbuffer *input, *output;
    struct event *deadline;
    GList link;
    struct share *share; /* its last request's; unchanged while it has an admitted one */
    GList idle_link, ready_link;
    bool is_ready, has_parsed;       /* it waits for a turn; in this turn */
    const struct protocol *protocol; /* NULL until the first bytes identify it */
    void *session;                   /* the protocol's own */
    GQueue exchanges;
    unsigned admitted; /* how many of those are admitted */
    bool retired;      /* it takes no further request */
    bool input_ended, closing, output_ended;
};

/* Takes the socket. */
void connection_open(struct server *server, int socket, const char *peer);
void connection_free(struct connection *connection);
void connection_retire(struct connection *connection);

/* Asks for a turn, in which connection_advance() reads and writes what it can, and may free it. */
void connection_wake(struct connection *connection);
void connection_cancel_turn(struct connection *connection);
void connection_advance(struct connection *connection);
void turns_run_round(int socket, short what, void *context);

/* Whether it may parse another piece. If not, it has been given a later turn. */
bool connection_has_turn(struct connection *connection);

/* Sends what is queued, and discards input for a while so that the client can read it. */
void connection_close(struct connection *connection);

/* Whether the client has so much left to read that it must not be given more. */
bool connection_is_congested(const struct connection *connection);

/* The next piece of input, which stays until it is drained. */
struct bytes connection_peek(const struct connection *connection);

void connection_attach(struct connection *connection, struct exchange *exchange);
void connection_detach(struct connection *connection, struct exchange *exchange);

/* Moves the connection to the share of a request, unless it is busy or that would forget its owner.
 */
void connection_adopt_share(struct connection *connection, struct share *share);

/* Counts one more request as admitted. False if there is no room for a busy connection. */
bool connection_admit(struct connection *connection);

enum exchange_stage {
    STAGE_HEAD,
    STAGE_BODY,
    STAGE_HANDLER,
};

struct exchange {
    struct server *server;
    struct connection *connection; /* NULL once the client has gone */
    void *stream;                  /* the protocol's own */
    struct share *share;           /* NULL until its head has come */
    GList link, upload_link;
    enum exchange_stage stage;
    struct event *deadline;
    struct event *body_source; /* of a streamed reply: waits for its descriptor */
    char *peer;
    GString *method, *target, *body;
    const char *query;
    GHashTable *headers;
    size_t head_bytes, header_count, body_limit;
    bool admitted;     /* it makes its connection busy, and its head counts against its share */
    bool is_uploading; /* it is among its share's uploads */
    bool is_grpc;
    struct grpc_frame frame;
    bool *answered; /* set by a reply while on_head() runs */
    void *data;
    GDestroyNotify free_data;
};

struct exchange *exchange_new(struct connection *connection);

/* Counts bytes of the head. False once there are too many, and they must not be kept. */
bool exchange_count_head(struct exchange *exchange, size_t size);
void exchange_add_header(struct exchange *exchange, struct bytes name, struct bytes value);

/* Whether it is a GET or a HEAD, which has no body. */
bool exchange_only_reads(const struct exchange *exchange);

/* Whether the client waits for a 100 before it sends the body (RFC 9110, 10.1.1). */
bool exchange_expects_continue(const struct exchange *exchange);

/* Each of these four may lead to the protocol's reply(), after which the exchange is gone. */
void exchange_end_head(struct exchange *exchange);
void exchange_add_body(struct exchange *exchange, struct bytes piece);
void exchange_end_body(struct exchange *exchange);
void exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The client has gone. The exchange ends now, unless the handler owes it a reply. */
void exchange_abandon(struct exchange *exchange);

void streamed_reply_start(struct exchange *exchange, int descriptor);
/* Reads the next piece, if the reply is streamed and its last piece has been sent. */
void streamed_reply_resume(struct exchange *exchange);
void streamed_reply_free(struct event *body_source);

static inline void deadline_set(struct event *deadline, unsigned seconds)
{
    evtimer_add(deadline, &(struct timeval){ .tv_sec = seconds });
}
