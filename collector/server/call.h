/* A call is one HTTP or gRPC request, with the reply that is being built for it. One thread at a
 * time may use it. */
#pragma once

#include "collector/server/service_internal.h"
#include "net/http_status.h"
#include "net/otlp/otlp_reply.h"

#define JSON_TYPE "application/json"
#define PROTOBUF_TYPE "application/x-protobuf"
#define REQUEST_ID_HEADER "x-request-id"

enum {
    REQUEST_ID_MAX_BYTES = 1024
};

enum access {
    ACCESS_SENDER,
    ACCESS_READER,
    ACCESS_TOKEN,   /* of either kind */
    ACCESS_METRICS, /* a token, unless public_metrics is set */
    ACCESS_ANYONE,
};

/* Which threads handle a route. Each lane has its own, so none can delay another. */
enum lane {
    LANE_DECODE,       /* every upload begins here */
    LANE_DECODE_LARGE, /* and moves on, once it is known to be large */
    LANE_READ,
    LANE_LOOP, /* the event loop itself, for handlers that never wait */
};

enum dialect {
    DIALECT_AALOG,
    DIALECT_OTLP_HTTP,
    DIALECT_OTLP_GRPC,
};

struct call;

struct route {
    const char *method;
    const char *path; /* one that ends in a slash takes an operand after it */
    enum access access;
    enum lane lane;
    enum dialect dialect;
    enum otlp_signal signal;
    /* Optional. On the loop, before the body is read: false once it has called call_refuse(). */
    bool (*check)(struct call *call);
    /* Gives the request its answer and calls call_finish(), now or later, on any thread. */
    void (*handle)(struct call *call);
};

struct call {
    struct service *service;
    struct exchange *exchange;
    struct settings *settings;
    int64_t began;             /* on the monotonic clock */
    const struct route *route; /* NULL if there is none */
    enum lane lane;
    char *operand;             /* unescaped */
    const struct token *token; /* NULL on a route that needs none */

    enum http_status status;
    const char *content_type;
    const char *header[2]; /* one more for an answer: a name and a value that last, or NULL */
    GString *body;
    char *refusal; /* why, unless the status is 200 */
};

/* The exchange owns the request. */
struct call *call_new(struct service *service, struct exchange *exchange);

/* These set the reply. A refusal is encoded in the route's dialect, and returns false.
 */
GString *call_answer(struct call *call, const char *content_type);
void call_answer_json(struct call *call, const json_t *value);
GString *call_answer_otlp(struct call *call);
bool call_refuse(struct call *call, enum http_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The cause may name paths, so it goes to the operator and not to the client. */
bool call_refuse_for_storage(struct call *call, const GError *fault);

/* Sends the answer, which ends the request. Only on the loop; see call_finish(). */
void call_reply(struct call *call);

/* Likewise, with a body that comes from a descriptor, as in exchange_stream(). */
void call_stream(struct call *call, const char *content_type, int descriptor);

/* The bearer token as it was sent, or NULL. */
const char *call_secret(const struct call *call);

/* The client's id for the request, which the reply repeats. NULL unless it is short, plain text. */
const char *call_request_id(const struct call *call);

bool call_has_type(const struct call *call, const char *media_type);
enum otlp_encoding call_otlp_encoding(const struct call *call);

/* Visits the query's parameters, which must be among `names`, until `visit` fails. */
typedef bool parameter_visitor(const char *name, const char *value, void *context, GError **error);
MUST_CHECK bool call_parameters(const struct call *call, const char *const *names,
                                parameter_visitor *visit, void *context, GError **error);
